// TreeEnsembleRegressor: a team of work items shares each row's trees. The helpers come from support/lines.cl.
// Input 1 is the op's table, which op.hpp describes. It holds floats as their bits, so nothing rounds them.
enum { TARGETS = FIXED_DIM(OUTPUT0_DIMS, 1) };
enum { Is_NONE, Is_LOGISTIC, Is_SOFTMAX, Is_SOFTMAX_ZERO, Is_PROBIT };
enum { SUM, LEAST, GREATEST };

typedef struct {
    int trees, columns, width, aggregate;
    float unvoted;
    const __global int *nodes, *roots, *votes, *base;
} Forest;

INLINE Forest ForestOf(const __global int* table) {
    const __global int *nodes = table + 8, *roots = nodes + 4 * table[1], *votes = roots + 2 * table[0];
    const Forest forest = {
        table[0], table[2], table[4], table[5], as_float(table[6]), nodes, roots, votes, votes + table[1] * table[2]};
    return forest;
}

INLINE float Aggregated(Forest forest, float a, float b) {
    return forest.aggregate == SUM ? a + b : forest.aggregate == LEAST ? fmin(a, b) : fmax(a, b);
}

// Walks every `step`th tree from `first` on. The totals are each target's votes, and then whether it got any.
INLINE void Vote(Forest forest, Tensor x, uint row, int first, int step, float* totals) {
    UNROLLED for (int column = 0; column < 2 * TARGETS; ++column) {
        totals[column] = forest.aggregate == SUM ? 0 : forest.aggregate == LEAST ? INFINITY : -INFINITY;
    }
    for (int tree = first; tree < forest.trees && forest.width <= x.dims.s1; tree += step) {
        int at = forest.roots[2 * tree];
        for (int depth = forest.roots[2 * tree + 1]; depth > 0; --depth) {
            const int4 node = vload4(at, forest.nodes);
            const float feature = Load(x, Offset(x, (uint4)(row, node.s0, 0, 0)));
            at = node.s3 + !(as_float(node.s1) * feature <= as_float(node.s2));
        }
        UNROLLED for (int column = 0; column < 2 * TARGETS; ++column) {
            if (column < forest.columns) {
                totals[column] =
                    Aggregated(forest, totals[column], as_float(forest.votes[at * forest.columns + column]));
            }
        }
    }
}

// sqrt(2) * erfinv(2p - 1), by Winitzki's approximation, which ONNX Runtime uses too.
INLINE float Probit(float p) {
    const float x = 2 * p - 1, logarithm = log((1 - x) * (1 + x));
    const float v = 2 / (3.14159f * 0.147f) + 0.5f * logarithm;
    return (x < 0 ? -1.41421356f : 1.41421356f) * sqrt(fabs(sqrt(v * v - logarithm / 0.147f) - v));
}

INLINE void Finish(Forest forest, Tensor y, uint row, float* scores) {
    const int transform = JOIN(Is_, POST_TRANSFORM);
    float peak = -INFINITY, sum = 0;
    UNROLLED for (int target = 0; target < TARGETS; ++target) {
        const bool voted = forest.columns == TARGETS || scores[TARGETS + target] != 0;
        scores[target] = voted ? scores[target] + as_float(forest.base[target]) : forest.unvoted;
        peak = fmax(peak, scores[target]);
    }
    UNROLLED for (int target = 0; target < TARGETS; ++target) {
        const float score = scores[target];
        scores[target] = transform == Is_NONE                             ? score
                         : transform == Is_LOGISTIC                       ? 1 / (1 + exp(-score))
                         : transform == Is_PROBIT                         ? Probit(score)
                         : transform == Is_SOFTMAX || fabs(score) > 1e-7f ? exp(score - peak)
                                                                          : 0;
        sum += scores[target];
    }
    UNROLLED for (int target = 0; target < TARGETS; ++target) {
        const bool is_softmax = transform == Is_SOFTMAX || transform == Is_SOFTMAX_ZERO;
        Store(y, Offset(y, (uint4)(row, target, 0, 0)), is_softmax ? scores[target] / sum : scores[target]);
    }
}

LAYER ext_ai_onnx_ml_treeensembleregressor(const __global INPUT0_TYPE* input,
                                           const __global int* table,
                                           __global OUTPUT0_TYPE* output) {
    const Tensor x = TENSOR(INPUT0, input), y = TENSOR(OUTPUT0, output);
    const Forest forest = ForestOf(table + INPUT1_OFFSET);
    const uint rows = y.dims.s0;
    float totals[2 * TARGETS];
#ifdef REFERENCE
    if (get_global_id(0) < rows) {
        Vote(forest, x, get_global_id(0), 0, 1, totals);
        Finish(forest, y, get_global_id(0), totals);
    }
#else
    // Neighbouring work items take neighbouring rows down the same tree, so they read the same nodes.
    __local float shared[GROUP_SIZE];
    const Team team = TeamFor(rows, BLOCK * forest.trees, rows, shared);
    FOR_EACH_LINE(row, team) {
        Vote(forest, x, min(row, rows - 1), team.part, team.parts, totals);
        for (uint gap = 1; gap < team.parts; gap *= 2) {
            UNROLLED for (int column = 0; column < 2 * TARGETS; ++column) {
                if (column < forest.columns) {
                    totals[column] =
                        Aggregated(forest, totals[column], Exchange(team, totals[column], team.part ^ gap));
                }
            }
        }
        if (row < rows && team.part == 0) {
            Finish(forest, y, row, totals);
        }
    }
#endif
}
