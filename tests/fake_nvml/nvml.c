/* Enough of libnvidia-ml for the real pynvml to find $FAKE_GPUS A100s, or to meet $FAKE_TROUBLE. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, NO_PERMISSION = 4, NOT_LOADED = 9, GPU_LOST = 15, MISMATCH = 18 };

static int trouble(const char *name) { return !strcmp(getenv("FAKE_TROUBLE"), name); }

int nvmlInitWithFlags(unsigned flags) {
    if (trouble("hang")) sleep(3600);
    return trouble("mismatch") ? MISMATCH : trouble("not-loaded") ? NOT_LOADED : OK;
}
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "550.54.14"); return OK; }
int nvmlSystemGetCudaDriverVersion(int *version) { *version = 12040; return OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = atoi(getenv("FAKE_GPUS")); return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *handle) {
    *handle = index + 1;
    return trouble("lost") ? GPU_LOST : OK;
}
int nvmlDeviceGetName(long handle, char *text, unsigned size) {
    snprintf(text, size, "NVIDIA A100-SXM4-40GB");
    return OK;
}
int nvmlDeviceGetUUID(long handle, char *text, unsigned size) {
    snprintf(text, size, "GPU-%ld000-aaaa", handle - 1);
    return OK;
}
int nvmlDeviceGetCudaComputeCapability(long handle, int *major, int *minor) { *major = 8; *minor = 0; return OK; }
int nvmlDeviceGetMemoryInfo(long handle, unsigned long long *memory) {
    memory[0] = 40ULL << 30;
    return trouble("no-permission") ? NO_PERMISSION : OK;
}
