cmake_minimum_required(VERSION 3.18)
project(opwright_ops LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

# Unless OpenVINO_DIR says otherwise, build against the openvino package that Python finds.
if(NOT OpenVINO_DIR)
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    execute_process(
        COMMAND "${Python3_EXECUTABLE}" -c
                "import importlib.util as u; print(u.find_spec('openvino').submodule_search_locations[0])"
        OUTPUT_VARIABLE openvino_package OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(OpenVINO_DIR "${openvino_package}/cmake")
endif()
find_package(OpenVINO REQUIRED COMPONENTS Runtime Threading)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp ops/*/*.cpp)
add_library(opwright_ops MODULE ${sources})
set_target_properties(opwright_ops PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_compile_features(opwright_ops PRIVATE cxx_std_17)
target_include_directories(opwright_ops PRIVATE .)
# The loops vectorise with these; NaN and infinity keep their meaning, unlike under -ffast-math.
target_compile_options(opwright_ops PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)
# A model may outlive the Core that loaded its ops, so the library is never unloaded.
target_link_options(opwright_ops PRIVATE LINKER:-z,nodelete LINKER:-z,defs)
# support/isa.cpp sees which instruction sets the CPU has before the kernels do.
target_link_options(opwright_ops PRIVATE LINKER:--wrap=__cpu_indicator_init)
target_link_libraries(opwright_ops PRIVATE openvino::runtime openvino::threading m)
foreach(source IN LISTS sources)
    file(STRINGS "${source}" uses_onednn REGEX "#include .*(dnnl|support/onednn)")
    if(uses_onednn)
        target_link_libraries(opwright_ops PRIVATE dnnl -fopenmp)
    endif()
endforeach()

add_custom_command(TARGET opwright_ops POST_BUILD
                   COMMAND "${CMAKE_COMMAND}" -E echo "${OpenVINO_VERSION}" > openvino_version)
