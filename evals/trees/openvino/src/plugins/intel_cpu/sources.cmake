set(CPU_PLUGIN_SRCS
    ${CMAKE_CURRENT_LIST_DIR}/src/cpu_types.cpp
    ${CMAKE_CURRENT_LIST_DIR}/src/nodes/eltwise.cpp
    ${CMAKE_CURRENT_LIST_DIR}/src/nodes/eltwise.h
    ${CMAKE_CURRENT_LIST_DIR}/src/nodes/roll.cpp
    ${CMAKE_CURRENT_LIST_DIR}/src/nodes/roll.h
)

set(CPU_PLUGIN_X64_SRCS
    ${CMAKE_CURRENT_LIST_DIR}/src/nodes/interaction.cpp
)
