// Preloaded by test_gpu.py: it makes a CPU's OpenCL device claim to be a GPU, so that OpenVINO's real GPU plugin runs on it.
#include <dlfcn.h>
#include <stddef.h>

enum { TYPE = 0x1000, VENDOR_ID = 0x1001, MAX_SUB_DEVICES = 0x1043, GPU = 4 };

static void* real(const char* name) {
    return dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
}

// Intel's runtime for CPUs does not load after OpenVINO.
__attribute__((constructor)) static void load_the_runtime(void) {
    unsigned count;
    ((int (*)(unsigned, void*, unsigned*))real("clGetPlatformIDs"))(0, NULL, &count);
}

int clGetDeviceInfo(void* device, unsigned name, size_t size, void* value, size_t* needed) {
    const int status =
        ((int (*)(void*, unsigned, size_t, void*, size_t*))real("clGetDeviceInfo"))(device, name, size, value, needed);
    if (value && name == TYPE) {
        *(unsigned long*)value = GPU;
    } else if (value && (name == VENDOR_ID || name == MAX_SUB_DEVICES)) {
        *(unsigned*)value = 0;
    }
    return status;
}

// The plugin asks a kernel for a program that it has released, which that runtime refuses.
int clReleaseProgram(void* program) {
    return 0;
}
