// Between DLPack's capsules and our handles.
#pragma once

#include <anabranch/anabranch.h>

#include "object.h"

namespace anabranch::python {

Object ToCapsule(const Handle& handle);
Handle FromCapsule(const Object& capsule, const Context& context);

}  // namespace anabranch::python
