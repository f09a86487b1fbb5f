#pragma once

namespace ov::op::v0 {
class Erf;
}  // namespace ov::op::v0
