#include "support/lines.hpp"

#include <memory>
#include <numeric>
#include <utility>

#include "openvino/core/parallel.hpp"
#include "support/folds.hpp"

namespace opwright {
namespace {

using folds::Box;
// Threads that share the lines of a slab each get at least this many. They fight for the cache lines between their
// strips, so work that only waits for memory needs far wider ones.
constexpr size_t kNarrowest = 64;
constexpr size_t kCopies = 256;  // of a value that a whole block shares: so few that they stay in the L1 cache

size_t ceiling(size_t total, size_t part) {
    return (total + part - 1) / part;
}

size_t place_of(int64_t axis, const ov::TensorVector& inputs) {
    const auto& shape = inputs.at(0).get_shape();
    const auto rank = static_cast<int64_t>(shape.size());
    OPENVINO_ASSERT(axis >= -rank && axis < rank, "Axis ", axis, " is out of range for rank ", rank);
    for (const auto& input : inputs) {
        const auto& own = input.get_shape();
        const auto fits = [](size_t size, size_t wanted) { return size == wanted || size == 1; };
        OPENVINO_ASSERT(own.size() <= shape.size() && std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits),
                        "Input shape ",
                        own,
                        " does not broadcast to the first input's, ",
                        shape);
    }
    return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

template <class Sizes>
Sizes with_extent(Sizes sizes, size_t axis, Extent extent) {
    if (extent == Extent::kept) {
        sizes[axis] = 1;
    } else if (extent == Extent::dropped) {
        sizes.erase(sizes.begin() + static_cast<ptrdiff_t>(axis));
    }
    return sizes;
}

size_t product(const ov::Shape& shape, size_t first, size_t last) {
    return std::accumulate(shape.data() + first, shape.data() + last, size_t{1}, std::multiplies<>());
}

// Neighbouring lines that are taken together, in blocks of `steps` along the axis.
struct Tile {
    size_t first_element, first_line, slabs, steps, width;

    size_t lines() const {
        return slabs * width;
    }
};

}  // namespace

ov::PartialShape shape_along(const ov::Node& node, int64_t axis, Extent extent) {
    const auto& shape = node.get_input_partial_shape(0);
    if (shape.rank().is_dynamic()) {
        return shape;
    }
    const auto rank = shape.rank().get_length();
    NODE_VALIDATION_CHECK(&node, axis >= -rank && axis < rank, "Axis ", axis, " is out of range for rank ", rank);
    for (size_t port = 1; port < node.get_input_size(); ++port) {
        const auto& own = node.get_input_partial_shape(port);
        auto both = shape;
        const bool merges = ov::PartialShape::broadcast_merge_into(both, own, ov::op::AutoBroadcastType::NUMPY);
        NODE_VALIDATION_CHECK(&node,
                              merges && both.compatible(shape),
                              "Input shape ",
                              own,
                              " does not broadcast to the first input's, ",
                              shape);
    }
    const std::vector<ov::Dimension> sizes(shape.begin(), shape.end());
    return with_extent(sizes, static_cast<size_t>(axis < 0 ? axis + rank : axis), extent);
}

void map_lines(ov::TensorVector& outputs,
               const ov::TensorVector& inputs,
               int64_t axis,
               const std::vector<Extent>& extents,
               const Line& line) {
    const auto shape = inputs[0].get_shape();
    const size_t place = place_of(axis, inputs), length = shape[place], inner = product(shape, place + 1, shape.size());
    std::vector<Broadcast> readers;
    std::vector<double> values((inputs.size() + outputs.size()) * (length + 1));
    std::vector<double*> buffers;
    for (size_t i = 0; i < inputs.size() + outputs.size(); ++i) {
        buffers.push_back(values.data() + i * (length + 1));
    }
    for (const auto& input : inputs) {
        readers.emplace_back(input, shape);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
        outputs[i].set_shape(with_extent(shape, place, extents[i]));
    }
    for (size_t index = 0; index < product(shape, 0, place) * inner; ++index) {
        const size_t first = index / inner * length * inner + index % inner;
        for (size_t i = 0; i < inputs.size(); ++i) {
            with_type(inputs[i].get_element_type(), [&](auto zero) {
                for (size_t step = 0; step < length; ++step) {
                    const void* element = readers[i].run(first + step * inner, 1);
                    buffers[i][step] = static_cast<double>(*static_cast<const decltype(zero)*>(element));
                }
            });
        }
        line(buffers.data(), buffers.data() + inputs.size(), length);
        for (size_t i = 0; i < outputs.size(); ++i) {
            with_type(outputs[i].get_element_type(), [&](auto zero) {
                const bool each = extents[i] == Extent::element;
                for (size_t step = 0; step < (each ? length : 1); ++step) {
                    static_cast<decltype(zero)*>(outputs[i].data())[each ? first + step * inner : index] =
                        static_cast<decltype(zero)>(buffers[inputs.size() + i][step]);
                }
            });
        }
    }
}

// One thread's buffers. Several workers form a team when they share a tile, each taking a part of its blocks.
class LineKernel::Worker {
public:
    struct Result {
        Value value;
        float* data;
    };

    explicit Worker(const LineKernel& kernel) : m_kernel(kernel), m_slots(new Slot[kernel.m_steps.size()]) {
        for (const auto& input : kernel.m_inputs) {
            m_readers.emplace_back(input, kernel.m_inputs[0].get_shape());
        }
    }

    static void take(const Tile& tile, Worker* team, size_t members, const std::vector<Result>& results) {
        const auto& steps = team->m_kernel.m_steps;
        for (Value value = 0; value < steps.size(); ++value) {
            const auto& step = steps[value];
            float* lines = team->m_slots[value].lines;
            if (step.kind == Step::reduce) {
                share(tile, team, members, step.fold, [&](Worker& worker) {
                    folds::reduce(step.fold, worker.elements(step.operands[0]), worker.m_box, *worker.m_state);
                });
                for (size_t line = 0; line < tile.lines(); ++line) {
                    for (size_t other = 1; other < members; ++other) {
                        team->m_state->merge(step.fold, line, *team[other].m_state);
                    }
                    lines[line] = team->m_state->value(step.fold, line);
                }
            } else if (step.for_lines) {
                auto& operands = team->m_slots[value].operands;
                operands.clear();
                for (const Value operand : step.operands) {
                    operands.push_back(team->m_slots[operand].lines);
                }
                step.loop(operands.data(), lines, tile.lines());
            }
        }
        bool for_elements = false;
        for (const auto& [value, data] : results) {
            if (steps[value].for_lines) {
                std::copy_n(team->m_slots[value].lines, tile.lines(), data + tile.first_line);
            }
            for_elements |= !steps[value].for_lines;
        }
        const auto scan = std::find_if(steps.begin(), steps.end(), [](const Step& s) { return s.kind == Step::scan; });
        if (for_elements) {
            share(tile, team, members, scan == steps.end() ? Fold::sum : scan->fold, [&](Worker& worker) {
                for (const auto& [value, data] : results) {
                    if (!steps[value].for_lines) {
                        worker.write(value, data + worker.m_start);
                    }
                }
            });
        }
    }

private:
    struct Slot {
        alignas(64) float elements[kBlock];
        alignas(64) float copies[kCopies];
        float lines[kBlock];
        bool has_copies = false;
        const float* known = nullptr;  // its elements in the present block
        std::vector<const float*> operands;
    };

    // Calls `action` on each block of the tile, with every worker's state reset for `fold`.
    template <class Action>
    static void share(const Tile& tile, Worker* team, size_t members, Fold fold, const Action& action) {
        const auto& kernel = team->m_kernel;
        const size_t blocks = ceiling(kernel.m_length, tile.steps);
        const auto work = [&](size_t member) {
            auto& worker = team[member];
            worker.m_leader = team;
            worker.m_state->reset(fold, tile.lines());
            size_t first = 0, last = 0;
            ov::splitter(blocks, members, member, first, last);
            for (size_t block = first; block < last; ++block) {
                const size_t step = (kernel.m_reverse ? blocks - 1 - block : block) * tile.steps;
                const size_t steps = std::min(tile.steps, kernel.m_length - step);
                // A line's value, once spread, serves every block that is no larger.
                const bool keeps = block != first && steps <= worker.m_box.steps;
                for (Value value = 0; value < kernel.m_steps.size(); ++value) {
                    if (!keeps || !kernel.m_steps[value].for_lines) {
                        worker.m_slots[value].known = nullptr;
                    }
                }
                worker.m_start = tile.first_element + step * kernel.m_inner;
                worker.m_box = {tile.slabs, steps, tile.width};
                action(worker);
            }
        };
        members == 1 ? work(0) : ov::parallel_for(members, work);
    }

    void write(Value value, float* target) {
        if (const float* found = elements(value, target); found != target) {
            std::copy_n(found, m_box.size(), target);
        }
    }

    // A value in the present block. It is computed into `target`, if there is one and it has to be computed.
    const float* elements(Value value, float* target = nullptr) {
        const auto& step = m_kernel.m_steps[value];
        auto& slot = m_slots[value];
        if (slot.known) {
            return slot.known;
        }
        if (step.kind == Step::input) {
            return slot.known = static_cast<const float*>(m_readers[step.operands[0]].run(m_start, m_box.size()));
        }
        target = target ? target : slot.elements;
        if (step.for_lines) {
            folds::spread(m_leader->m_slots[value].lines, m_box, target);
        } else if (step.kind == Step::scan) {
            for (size_t line = 0; step.exclusive && line < m_box.slabs * m_box.width; ++line) {
                slot.lines[line] = m_state->value(step.fold, line);
            }
            folds::scan(
                step.fold, elements(step.operands[0]), target, m_box, m_box.width, m_kernel.m_reverse, *m_state);
            if (step.exclusive) {
                folds::shift(slot.lines, m_box, m_kernel.m_reverse, target);
            }
        } else {
            compute(step, slot.operands, target);
        }
        return slot.known = target;
    }

    void compute(const Step& step, std::vector<const float*>& operands, float* target) {
        size_t part = m_box.size();
        operands.clear();
        for (const Value operand : step.operands) {
            const float* shared = copies(operand);
            operands.push_back(shared ? shared : elements(operand));
            part = shared ? kCopies : part;
        }
        for (size_t done = 0; done < m_box.size(); done += part) {
            step.loop(operands.data(), target + done, std::min(part, m_box.size() - done));
            for (size_t i = 0; i < operands.size(); ++i) {
                operands[i] += operands[i] == m_slots[step.operands[i]].copies ? 0 : part;
            }
        }
    }

    // Null unless the value is the same throughout a block that is longer than its copies.
    const float* copies(Value value) {
        const auto& step = m_kernel.m_steps[value];
        auto& slot = m_slots[value];
        const void* one = step.for_lines && m_box.size() == m_box.steps ? m_leader->m_slots[value].lines
                          : step.kind == Step::input ? m_readers[step.operands[0]].repeated(m_start, m_box.size())
                                                     : nullptr;
        if (!one || m_box.size() <= kCopies) {
            return nullptr;
        }
        if (!std::exchange(slot.has_copies, true) || std::memcmp(slot.copies, one, sizeof(float)) != 0) {
            folds::spread(static_cast<const float*>(one), {1, kCopies, 1}, slot.copies);
        }
        return slot.copies;
    }

    const LineKernel& m_kernel;
    std::unique_ptr<Slot[]> m_slots;
    std::unique_ptr<folds::State> m_state{new folds::State};  // not make_unique, which would clear it
    std::vector<Broadcast> m_readers;
    const Worker* m_leader = nullptr;  // holds the values for lines
    size_t m_start = 0;
    Box m_box{};
};

LineKernel::LineKernel(const ov::TensorVector& inputs, int64_t axis)
    : m_inputs(inputs), m_axis(place_of(axis, inputs)) {
    const auto& shape = inputs[0].get_shape();
    m_outer = product(shape, 0, m_axis);
    m_length = shape[m_axis];
    m_inner = product(shape, m_axis + 1, shape.size());
    m_steps.reserve(8);
}

LineKernel::Value LineKernel::add(Step step) {
    m_steps.push_back(std::move(step));
    return m_steps.size() - 1;
}

LineKernel::Value LineKernel::input(size_t port) {
    OPENVINO_ASSERT(m_inputs.at(port).get_element_type() == ov::element::f32, "LineKernel reads only f32");
    return add({Step::input, {port}});
}

LineKernel::Value LineKernel::map(std::initializer_list<Value> operands, Loop loop) {
    const auto for_lines = [&](Value operand) { return m_steps.at(operand).for_lines; };
    return add({Step::map, operands, std::all_of(operands.begin(), operands.end(), for_lines), std::move(loop)});
}

LineKernel::Value LineKernel::reduce(Fold fold, Value operand) {
    OPENVINO_ASSERT(fold != Fold::logsumexp && !m_scans, "LineKernel cannot make this reduction");
    return add({Step::reduce, {operand}, true, {}, fold});
}

LineKernel::Value LineKernel::scan(Fold fold, Value operand, bool exclusive, bool reverse) {
    OPENVINO_ASSERT(fold != Fold::maximum && fold != Fold::minimum && !m_scans, "LineKernel cannot make this scan");
    m_scans = true;
    m_reverse = reverse;
    return add({Step::scan, {operand}, false, {}, fold, exclusive});
}

void LineKernel::run(ov::TensorVector& outputs, std::initializer_list<std::pair<Value, Extent>> results) const {
    std::vector<Worker::Result> targets;
    for (const auto& [value, extent] : results) {
        OPENVINO_ASSERT(m_steps.at(value).for_lines == (extent != Extent::element),
                        "An output's extent is not its value's");
        auto& output = outputs.at(targets.size());
        output.set_shape(with_extent(m_inputs[0].get_shape(), m_axis, extent));
        targets.push_back({value, static_cast<float*>(output.data())});
    }
    if (m_outer * m_inner == 0) {
        return;
    }
    const size_t threads =
        std::clamp<size_t>(m_inputs[0].get_size() / kElementsPerThread, 1, parallel_get_max_threads());
    // A running sum or product of the input itself needs no buffer, so it takes each tile whole.
    const bool is_bare_scan = m_scans && m_steps.size() == 2 && m_steps[0].operands[0] == 0 && !m_steps[1].exclusive &&
                              m_steps[1].fold != Fold::logsumexp;
    // A slab is cut into strips when it is too wide for a block, or when threads would otherwise have nothing to do.
    const size_t wanted = m_outer < 4 * threads ? std::min(threads / std::gcd(threads, m_outer),
                                                           m_inner / (is_bare_scan ? 8 * kNarrowest : kNarrowest))
                                                : 1;
    const size_t width =
        ceiling(m_inner, std::max<size_t>(wanted, 1) * ceiling(m_inner, std::max<size_t>(wanted, 1) * kBlock));
    const size_t strips = ceiling(m_inner, width), length = std::max<size_t>(m_length, 1);
    const size_t steps = strips > 1 ? 1 : std::min(kBlock / width, length);
    const size_t slabs = strips > 1 ? 1 : std::max<size_t>(kBlock / (length * width), 1);
    const size_t tiles = ceiling(m_outer, slabs) * strips;
    const auto tile = [&](size_t index) -> Tile {
        const size_t slab = index / strips * slabs, lane = index % strips * width;
        return {slab * m_length * m_inner + lane,
                slab * m_inner + lane,
                std::min(slabs, m_outer - slab),
                steps,
                std::min(width, m_inner - lane)};
    };

    if (tiles < threads && !m_scans) {
        std::vector<Worker> team;
        for (size_t member = 0; member < threads; ++member) {
            team.emplace_back(*this);
        }
        for (size_t index = 0; index < tiles; ++index) {
            Worker::take(tile(index), team.data(), threads, targets);
        }
        return;
    }
    ov::parallel_nt(static_cast<int>(std::min(threads, tiles)), [&](int thread, int team) {
        size_t first = 0, last = 0;
        ov::splitter(tiles, team, thread, first, last);
        if (is_bare_scan && targets.size() == 1 && targets[0].value == 1) {
            folds::State state;
            const auto* x = static_cast<const float*>(m_inputs[0].data());
            for (size_t index = first; index < last; ++index) {
                const Tile own = tile(index);
                state.reset(m_steps[1].fold, own.lines());
                folds::scan(m_steps[1].fold,
                            x + own.first_element,
                            targets[0].data + own.first_element,
                            {own.slabs, m_length, own.width},
                            m_inner,
                            m_reverse,
                            state);
            }
            return;
        }
        Worker worker(*this);
        for (size_t index = first; index < last; ++index) {
            Worker::take(tile(index), &worker, 1, targets);
        }
    });
}

}  // namespace opwright
