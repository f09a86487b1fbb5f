#pragma once

class TRANSFORMATIONS_API ov::pass::GeluFusion : public ov::pass::MatcherPass {
public:
    GeluFusion();
};
