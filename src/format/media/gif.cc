//   file       "GIF87a" or "GIF89a", u16 width, u16 height, u8 flags, 2 bytes, [palette], parts,
//   ";" extension  "!", u8 kind, blocks frame      ",", u16 left, top, width, height, u8 flags,
//   [palette], u8 index bits, blocks blocks     each a u8 size and that many bytes, up to one of
//   size 0
//
// A frame's blocks hold its palette indices, compressed with LZW.
#include <algorithm>

#include "format/bytes/byte_reader.h"
#include "format/media/image.h"

namespace ab {
namespace {

struct Frame {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;
  bool interlaced = false;
  int transparent = -1;  // An index, or none.
  std::string_view palette;
  int index_bits = 0;
  std::string codes;
};

std::string_view ReadPalette(ByteReader& reader, uint8_t flags, std::string_view otherwise) {
  return (flags & 0x80) != 0 ? reader.Take(3 * (size_t{2} << (flags & 7))) : otherwise;
}

std::string ReadBlocks(ByteReader& reader) {
  std::string joined;
  while (const uint8_t size = reader.U8()) joined += reader.Take(size);
  return joined;
}

std::vector<Frame> ReadFrames(std::string_view file) {
  constexpr uint8_t kGraphicControl = 0xf9;
  ByteReader reader(file, "GIF");
  reader.Take(10);
  const uint8_t file_flags = reader.U8();
  reader.Take(2);
  const std::string_view shared_palette = ReadPalette(reader, file_flags, {});
  std::vector<Frame> frames;
  Frame frame;
  while (reader.remaining() > 0) {  // Some writers leave the last byte out.
    const uint8_t part = reader.U8();
    if (part == ';') break;
    if (part == '!') {
      const uint8_t kind = reader.U8();
      const std::string data = ReadBlocks(reader);
      if (kind == kGraphicControl && data.size() >= 4 && (data[0] & 1) != 0) {
        frame.transparent = static_cast<uint8_t>(data[3]);
      }
      continue;
    }
    Require(part == ',', "the GIF data has a part of the unknown kind {}", part);
    for (int64_t* field : {&frame.left, &frame.top, &frame.width, &frame.height}) {
      *field = reader.U16();
    }
    const uint8_t flags = reader.U8();
    frame.interlaced = (flags & 0x40) != 0;
    frame.palette = ReadPalette(reader, flags, shared_palette);
    frame.index_bits = reader.U8();
    frame.codes = ReadBlocks(reader);
    frames.push_back(std::exchange(frame, {}));
  }
  return frames;
}

// Reads numbers of any width, lowest bit first.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes, "GIF") {}

  int Take(int width) {
    for (; count_ < width; count_ += 8) bits_ |= uint32_t{bytes_.U8()} << count_;
    count_ -= width;
    return static_cast<int>(std::exchange(bits_, bits_ >> width) % (1U << width));
  }

 private:
  ByteReader bytes_;
  uint32_t bits_ = 0;
  int count_ = 0;
};

// Every phrase that LZW learns has just been written, so it is kept as a run of the output.
std::vector<uint8_t> Decompress(const Frame& frame) {
  constexpr int kMostCodes = 1 << 12;
  struct Run {
    size_t start = 0;
    size_t length = 0;
  };
  Require(frame.index_bits >= 1 && frame.index_bits <= 8, "the GIF data has {}-bit colour indices",
          frame.index_bits);
  const int clear = 1 << frame.index_bits;
  const int first_phrase = clear + 2;  // After the code that ends the data.
  const size_t size = frame.width * frame.height;
  BitReader codes(frame.codes);
  std::vector<uint8_t> out;
  std::vector<Run> phrases;
  Run last;
  int width = frame.index_bits + 1;
  while (out.size() < size) {
    const int code = codes.Take(width);
    if (code == clear) {
      phrases.clear();
      last = {};
      width = frame.index_bits + 1;
      continue;
    }
    if (last.length > 0 && first_phrase + phrases.size() < kMostCodes) {
      phrases.push_back({last.start, last.length + 1});
    }
    const int known = first_phrase + static_cast<int>(phrases.size());
    Require(code != clear + 1 && code < known, "the GIF data has a damaged frame");
    last.start = out.size();
    if (code < clear) {
      out.push_back(static_cast<uint8_t>(code));
    } else {
      const Run run = phrases[code - first_phrase];
      for (size_t i = run.start; i < run.start + run.length; ++i) out.push_back(uint8_t{out[i]});
    }
    last.length = out.size() - last.start;
    if (known >= 1 << width && known < kMostCodes) ++width;
  }
  return out;
}

// The rows in the order in which they are stored.
std::vector<int64_t> RowOrder(const Frame& frame) {
  std::vector<int64_t> rows;
  const auto add = [&](int first, int step) {
    for (int64_t row = first; row < frame.height; row += step) rows.push_back(row);
  };
  add(0, frame.interlaced ? 8 : 1);
  for (int step = 8; frame.interlaced && step > 1; step /= 2) add(step / 2, step);
  return rows;
}

void Draw(const Frame& frame, Tensor canvas) {
  const std::vector<uint8_t> indices = Decompress(frame);
  const std::vector<int64_t> rows = RowOrder(frame);
  const int64_t visible = std::min(frame.width, canvas.dim(1) - frame.left);
  for (size_t i = 0; i < rows.size(); ++i) {
    const int64_t y = frame.top + rows[i];
    for (int64_t x = 0; x < visible && y < canvas.dim(0); ++x) {
      const int index = indices[i * frame.width + x];
      if (index == frame.transparent) continue;
      Require(3 * index < std::ssize(frame.palette), "the GIF data uses colour {} of only {}",
              index, frame.palette.size() / 3);
      std::copy_n(&frame.palette[3 * index], 3,
                  canvas.data<uint8_t>() + 3 * (y * canvas.dim(1) + frame.left + x));
    }
  }
}

}  // namespace

Tensor DecodeGif(std::string_view file, bool first_frame_only) {
  const std::vector<Frame> frames = ReadFrames(file);
  Require(!frames.empty(), "the GIF data has no frames");
  // As in TensorFlow, the frames set the size, and not the header.
  const Shape shape = {first_frame_only ? 1 : std::ssize(frames),
                       std::ranges::max_element(frames, {}, &Frame::height)->height,
                       std::ranges::max_element(frames, {}, &Frame::width)->width, 3};
  CheckImageSize(shape);
  Tensor animation = Tensor::Zeros(DType::kUInt8, shape);
  const int64_t frame_size = shape.num_elements(1, 4);
  for (int64_t i = 0; i < shape[0]; ++i) {
    if (i > 0) CopyElements(animation, (i - 1) * frame_size, animation, i * frame_size, frame_size);
    Draw(frames[i], animation.Row(i));
  }
  return animation;
}

}  // namespace ab
