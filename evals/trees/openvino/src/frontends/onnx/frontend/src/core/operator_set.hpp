#pragma once

#include <functional>
#include <string>

#include "openvino/core/node.hpp"

namespace ov::frontend::onnx {
class Node {
public:
    ov::OutputVector get_ov_inputs() const;
    template <class T>
    T get_attribute_value(const std::string& name) const;
    template <class T>
    T get_attribute_value(const std::string& name, T otherwise) const;
};

extern const char* MICROSOFT_DOMAIN;

bool register_translator(std::string name, int since, std::function<OutputVector(const Node&)>, std::string domain = "");

#define OPSET_SINCE(version) version
#define ONNX_OP(name, range, ...) static bool onnx_op_reg = register_translator(name, range, __VA_ARGS__)
}  // namespace ov::frontend::onnx
