#pragma once

#include <string>

#define MATCHER_SCOPE(pass) const std::string matcher_name(#pass)
