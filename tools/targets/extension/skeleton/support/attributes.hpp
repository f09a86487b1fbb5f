// Attributes that an op shows only for the sake of its GPU kernel.
#pragma once

#include <cstring>
#include <string>

#include "openvino/core/attribute_visitor.hpp"

namespace opwright {

// Shows a float's bits as the attribute NAME_bits, since the GPU plugin rounds a float attribute to six decimals.
inline void visit_bits(ov::AttributeVisitor& visitor, const std::string& name, float value) {
    int32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    int64_t shown = bits;
    visitor.on_attribute(name + "_bits", shown);
}

}  // namespace opwright
