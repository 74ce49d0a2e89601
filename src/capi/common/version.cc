#include "anabranch/c_api.h"

const char* TF_Version() { return "2.19.1"; }

const char* AB_Version() { return AB_VERSION; }
