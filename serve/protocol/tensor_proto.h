#pragma once

#include "serve/protocol/job.h"

namespace anabranch::serve {

// Takes the tensor's size off `room`, or throws if it is larger.
void TakeRoom(size_t& room, size_t count, size_t bytes_each);

// It takes over the proto's elements where it can.
Tensor FromProto(tensorflow::TensorProto& proto, size_t& room);

// The elements go in the list for their dtype, unless they are numbers and `as_content` is set.
void ToProto(const Tensor& tensor, bool as_content, tensorflow::TensorProto& proto);

void ToProto(const Shape& shape, tensorflow::TensorShapeProto& proto);

}  // namespace anabranch::serve
