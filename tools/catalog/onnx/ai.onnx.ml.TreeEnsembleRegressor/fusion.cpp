// Swaps the walk and the count of votes for the custom op. Base values and the transform stay stock ops.
#include "op.hpp"
#include "openvino/op/convert.hpp"
#include "openvino/op/reduce_max.hpp"
#include "openvino/op/reduce_min.hpp"
#include "openvino/op/reduce_sum.hpp"
#include "support/forest_graphs.hpp"
#include "support/fusion.hpp"

namespace opwright {
namespace {

using namespace ov::op;
using Regressor = ExtAiOnnxMlTreeEnsembleRegressor;

class FuseForest : public SubgraphFusion {
public:
    FuseForest() {
        const auto votes = any_input(), leaves = any_input();
        const auto cast = wrap_type<v8::Gather>({votes, leaves, scalar(0)});
        const auto totals = wrap_type<v1::ReduceSum, v1::ReduceMin, v1::ReduceMax>({cast, scalar(1)});
        replace({totals}, [=](const Match& match) -> std::shared_ptr<ov::Node> {
            const auto node = [&](const Pattern& pattern) { return match.inputs({pattern})[0].get_node_shared_ptr(); };
            const auto forest = as_forest(*node(leaves));
            const auto stored =
                ov::is_type<v0::Convert>(node(votes)) ? node(votes)->get_input_node_shared_ptr(0) : node(votes);
            const auto constant = ov::as_type_ptr<v0::Constant>(stored);
            if (!forest || !constant || constant->get_shape().size() != 2 ||
                constant->get_shape()[0] != forest->nodes.size() || !match.equals(cast, "batch_dims", 0.0f) ||
                !match.equals(totals, "keep_dims", 0.0f)) {
                return nullptr;
            }
            const auto aggregate = ov::is_type<v1::ReduceMin>(node(totals))   ? Aggregate::minimum
                                   : ov::is_type<v1::ReduceMax>(node(totals)) ? Aggregate::maximum
                                                                              : Aggregate::sum;
            const size_t columns = constant->get_shape()[1];
            const Ballot ballot{aggregate, columns, columns, constant->cast_vector<double>(), Reals(columns)};
            return std::make_shared<Regressor>(
                ov::OutputVector{node(leaves)->input_value(3), Regressor::table_of(*forest, ballot)}, "NONE");
        });
    }
};
OPWRIGHT_REGISTER_FUSION(Regressor, FuseForest);

}  // namespace
}  // namespace opwright
