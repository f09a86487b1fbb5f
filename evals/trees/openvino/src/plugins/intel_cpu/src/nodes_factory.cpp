#include "nodes/eltwise.h"
#include "nodes/roll.h"

#if defined(OPENVINO_ARCH_X86_64)
#    include "nodes/interaction.h"
#endif

Node::NodesFactory::NodesFactory() {
    INTEL_CPU_NODE(Eltwise, Type::Eltwise);
    INTEL_CPU_NODE(Roll, Type::Roll);
#if defined(OPENVINO_ARCH_X86_64)
    INTEL_CPU_NODE(Interaction, Type::Interaction);
    INTEL_CPU_NODE(Shuffle, Type::Shuffle);
#endif
}
