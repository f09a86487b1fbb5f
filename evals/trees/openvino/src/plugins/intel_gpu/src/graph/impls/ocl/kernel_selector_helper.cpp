kernel_selector::activation_function get_kernel_selector_activation_param(activation_func function) {
    switch (function) {
    case cldnn::activation_func::erf:
        return kernel_selector::activation_function::ERF;
    }
}
