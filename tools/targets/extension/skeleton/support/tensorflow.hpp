// How a translator for one of TensorFlow's ops joins the library. Building it takes no TensorFlow.
#pragma once

#include <string>
#include <vector>

#include "support/translator.hpp"

namespace opwright {

bool register_tensorflow_translator(const std::string& op,
                                    ov::frontend::CreatorFunction translate,
                                    std::vector<std::string> output_names);

}  // namespace opwright

// `translate` is an ov::OutputVector(const NodeContext&). The names of the op's outputs follow it, as in its signature:
// a node inside a function, such as a SavedModel's, reads another's output by that name.
#define OPWRIGHT_REGISTER_TENSORFLOW_TRANSLATOR(op, translate, ...) \
    [[maybe_unused]] static const bool translator_registered =      \
        ::opwright::register_tensorflow_translator(op, translate, {__VA_ARGS__})
