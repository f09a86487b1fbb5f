#include "openvino/frontend/tensorflow/extension/conversion.hpp"
#include "support/tensorflow.hpp"

namespace opwright {

bool register_tensorflow_translator(const std::string& op,
                                    ov::frontend::CreatorFunction translate,
                                    std::vector<std::string> output_names) {
    namespace tensorflow = ov::frontend::tensorflow;
    const tensorflow::CreatorFunctionNamedAndIndexed named = [=](const NodeContext& context) {
        const auto outputs = translate(context);
        FRONT_END_OP_CONVERSION_CHECK(outputs.size() == output_names.size() || output_names.size() == 1,
                                      op,
                                      "'s translator gives ",
                                      outputs.size(),
                                      " outputs and names ",
                                      output_names.size());
        ov::frontend::NamedOutputVector result;
        for (size_t port = 0; port < outputs.size(); ++port) {
            // Without a tensor name, a model that ends in this op would have an output that nobody can ask for.
            outputs[port].get_tensor().add_names({context.get_name() + ":" + std::to_string(port)});
            result.emplace_back(output_names[output_names.size() == 1 ? 0 : port], outputs[port]);
        }
        return result;
    };
    const auto type = op.substr(op.find('.') + 1);  // tf.Expm1 is Expm1 in a graph
    return register_frontend(op, {std::make_shared<tensorflow::ConversionExtension>(type, named)}, translate);
}

}  // namespace opwright
