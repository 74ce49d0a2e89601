// Ops between tensors and their bytes.
#include "format/bytes/raw_elements.h"
#include "format/proto/graph_def.h"
#include "framework/op.h"

namespace ab {
namespace {

int64_t ElementsIn(int64_t bytes, DType dtype) {
  const auto size = static_cast<int64_t>(SizeOf(dtype));
  Require(bytes % size == 0, "{} bytes are not a whole number of {} elements, which take {} each",
          bytes, dtype, size);
  return bytes / size;
}

// Fills output 0 with `width` bytes from each string, cut or padded with zeros.
void CopyRecords(const Call& call, size_t width) {
  Tensor& output = call.output(0);
  auto* out = reinterpret_cast<char*>(output.bytes());
  for (const String& record : call.input(0).values<String>()) {
    std::fill(out + record.view().copy(out, width), out + width, '\0');
    out += width;
  }
  if (!call.attrs().GetBool("little_endian")) SwapBytes(output);
  NormalizeBools(output);
}

const Op kDecodeRaw =
    Define(
        "DecodeRaw(bytes: string) -> (output: out_type) where out_type: {half, float, double, "
        "int32, uint16, uint8, int16, int8, int64, complex64, complex128, bool, bfloat16}; "
        "little_endian: bool = true")
        .Shape([](Inference& c) { c.SetShape(0, Concat(c.shape(0), {kUnknown})); })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const std::span<const String> records = call.input(0).values<String>();
          const size_t width = records.empty() ? 0 : records[0].size();
          for (const String& record : records) {
            Require(record.size() == width,
                    "the strings must be of one length, but there are {} and {} bytes. Use "
                    "DecodePaddedRaw.",
                    width, record.size());
          }
          const int64_t count = ElementsIn(width, call.instance().output_types[0]);
          call.Allocate(0, Concat(call.input(0).shape(), {count}));
          CopyRecords(call, width);
        });

const Op kDecodePaddedRaw =
    Define(
        "DecodePaddedRaw(input_bytes: string, const fixed_length: int32) -> (output: out_type) "
        "where out_type: {half, float, double, int32, uint16, uint8, int16, int8, int64, "
        "bfloat16}; little_endian: bool = true")
        .Shape([](Inference& c) {
          c.shape(1, 0);
          c.SetShape(0, Concat(c.shape(0), {kUnknown}));
          Require(c.Int(1) > 0, "fixed_length must be positive, not {}", c.Int(1));
          c.SetShape(0, Concat(c.shape(0), {ElementsIn(c.Int(1), c.output_dtype(0))}));
        })
        .Kernel([](Call& call) { CopyRecords(call, call.input(1).ToInteger()); });

const Op kParseTensor =
    Define("ParseTensor(serialized: string) -> (output: out_type) where out_type: type")
        .Shape([](Inference& c) { c.shape(0, 0); })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          Tensor tensor = ParseTensorProto(call.input(0).scalar<String>());
          const DType wanted = call.instance().output_types[0];
          Require(tensor.dtype() == wanted, "the serialized tensor is {}, not {}", tensor.dtype(),
                  wanted);
          call.SetOutput(0, std::move(tensor));
        });

const Op kSerializeTensor =
    Define("SerializeTensor(tensor: T) -> (serialized: string) where T: type")
        .Shape(ScalarShape)
        .Kernel([](Call& call) {
          call.output(0).scalar<String>() = SerializeTensorProto(call.input(0));
        });

}  // namespace
}  // namespace ab
