#pragma once

// For the entry point of a module.
#ifdef _WIN32
#define AB_EXPORT __declspec(dllexport)
#else
#define AB_EXPORT __attribute__((visibility("default")))
#endif
