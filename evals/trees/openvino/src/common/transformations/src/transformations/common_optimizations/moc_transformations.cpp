#include "itt.hpp"
#include "transformations/common_optimizations/gelu_fusion.hpp"

bool ov::pass::MOCTransformations::run_on_model(const std::shared_ptr<ov::Model>& model) {
    ov::pass::Manager manager;
    REGISTER_PASS(manager, ConstantFolding)
    REGISTER_PASS(manager, Validate)

    auto common_fusions = manager.register_pass<ov::pass::GraphRewrite>();
    ADD_MATCHER(common_fusions, GeluFusion)
    return manager.run_passes(model);
}
