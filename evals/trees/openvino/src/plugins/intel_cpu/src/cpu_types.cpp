static const TypeToNameMap type_to_name_tbl = {
    {"Erf", Type::Eltwise},
    {"Roll", Type::Roll},
    {"Interaction", Type::Interaction}};

std::string NameFromType(const Type type) {
    switch (type) {
        CASE(Eltwise);
        CASE(Roll);
        CASE(Unknown);
    }
}

std::string algToString(const Algorithm alg) {
    switch (alg) {
        CASE(Default);
        CASE(EltwiseErf);
        CASE(EltwiseTanh);
    }
}
