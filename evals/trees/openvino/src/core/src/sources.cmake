set(LIBRARY_SRC
    ${CMAKE_CURRENT_LIST_DIR}/itt.hpp
    ${CMAKE_CURRENT_LIST_DIR}/op/erf.cpp
)
