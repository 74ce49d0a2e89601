#include "ops/text/tokens.h"

#include <algorithm>

#include "base/threads.h"
#include "ops/ragged/splits.h"

namespace ab {

void TokenList::ExtendLast(std::string_view text, int64_t end) {
  texts_ += text;
  tokens_.back().text_end = texts_.size();
  tokens_.back().end = end;
}

void TokenList::Truncate(size_t size) {
  tokens_.resize(size);
  texts_.resize(tokens_.empty() ? 0 : tokens_.back().text_end);
}

Tokens::Tokens(const Tensor& strings, double cycles_per_byte,
               FunctionRef<void(int64_t, std::string_view, TokenList&)> tokenize) {
  // Small enough that a list's memory is the allocator's to reuse, and not the system's to clear.
  constexpr size_t kBytesInShare = 4096;
  constexpr size_t kBytesLikeOneString = 4;
  const std::span<const String> texts = strings.values<String>();
  std::vector<int64_t> bounds = {0};
  size_t bytes = 0;
  for (int64_t i = 0; i < strings.size(); ++i) {
    bytes += texts[i].size() + kBytesLikeOneString;
    if (bytes >= kBytesInShare * bounds.size() || i + 1 == strings.size()) bounds.push_back(i + 1);
  }
  lists_.resize(bounds.size() - 1);
  ParallelFor(std::ssize(lists_), cycles_per_byte * kBytesInShare, [&](int64_t begin, int64_t end) {
    for (int64_t share = begin; share < end; ++share) {
      TokenList list;  // Neighbours in `lists_` would share cache lines.
      if (share > begin) list.tokens_.reserve(lists_[share - 1].size() * 5 / 4);
      for (int64_t i = bounds[share]; i < bounds[share + 1]; ++i) {
        tokenize(i, texts[i], list);
        list.EndRow();
      }
      lists_[share] = std::move(list);
    }
  });
  for (const TokenList& list : lists_) size_ += std::ssize(list.tokens_);
}

Tensor Tokens::Texts() const {
  Tensor texts(DType::kString, {size_});
  String* next = texts.data<String>();
  for (const TokenList& list : lists_) {
    size_t start = 0;
    for (const TokenList::Token& token : list.tokens_) {
      next++->Assign({list.texts_.data() + start, token.text_end - start});
      start = token.text_end;
    }
  }
  return texts;
}

template <class T>
Tensor Tokens::Column(DType dtype, T TokenList::Token::*member) const {
  Tensor column(DType::kInt64, {size_});
  int64_t* next = column.data<int64_t>();
  for (const TokenList& list : lists_) {
    for (const TokenList::Token& token : list.tokens_) *next++ = token.*member;
  }
  if (dtype == DType::kInt64) return column;
  return Tensor::OfIntegers(dtype, {size_}, column.values<int64_t>());
}

Tensor Tokens::Ids(DType dtype) const { return Column(dtype, &TokenList::Token::id); }
Tensor Tokens::Starts(DType dtype) const { return Column(dtype, &TokenList::Token::start); }
Tensor Tokens::Ends(DType dtype) const { return Column(dtype, &TokenList::Token::end); }

Tensor Tokens::RowSplits(DType dtype) const {
  std::vector<int64_t> splits = {0};
  for (const TokenList& list : lists_) {
    const int64_t before = splits.back();
    for (const int64_t end : list.row_ends_) splits.push_back(before + end);
  }
  return Tensor::OfIntegers(dtype, {std::ssize(splits)}, splits);
}

Tensor Tokens::RowLengths() const {
  const Splits splits(RowSplits());
  Tensor lengths(DType::kInt64, {splits.rows()});
  for (int64_t row = 0; row < splits.rows(); ++row)
    lengths.data<int64_t>()[row] = splits.Length(row);
  return lengths;
}

void TokensShape(Inference& c, int strings, int splits) {
  for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, {kUnknown});
  c.SetShape(splits, {AddDims(c.partial_shape(strings).num_elements(), 1)});
}

void JoinedRowsShape(Inference& c, int values, int splits) {
  c.shape(values, 1);
  c.SetShape(0, {RowsOfSplits(c, splits)});
}

void JoinRows(const Call& call, int values, int splits,
              FunctionRef<void(int64_t, int64_t, std::string&)> join) {
  constexpr double kCyclesPerRow = 1000;
  const Splits rows(call.input(splits));
  rows.RequireTotal(call.input(values).size());
  ParallelFor(rows.rows(), kCyclesPerRow, [&](int64_t begin, int64_t end) {
    std::string out;
    for (int64_t row = begin; row < end; ++row) {
      out.clear();
      join(rows[row], rows[row + 1], out);
      call.output(0).data<String>()[row].Assign(out);
    }
  });
}

void RequireTokenId(int64_t id, int64_t count) {
  Require(id >= 0 && id < count, "the id {} is not among the vocabulary's {}", id, count);
}

}  // namespace ab
