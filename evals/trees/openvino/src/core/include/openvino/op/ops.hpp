#pragma once

#include "openvino/op/erf.hpp"
#include "openvino/op/tanh.hpp"
