// What tokenizers gather: rows of tokens, each with its text, its id and its place.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "framework/op.h"

namespace ab {

// The tokens of some rows, made by one thread.
class TokenList {
 public:
  // Its text is `prefix` and then `text`.
  void Add(std::string_view prefix, std::string_view text, int64_t start, int64_t end,
           int32_t id = 0) {
    if (!prefix.empty()) texts_ += prefix;
    texts_ += text;
    tokens_.push_back({texts_.size(), start, end, id});
  }
  void AddPartOf(std::string_view whole, size_t start, size_t end) {
    Add({}, whole.substr(start, end - start), static_cast<int64_t>(start),
        static_cast<int64_t>(end));
  }
  void ExtendLast(std::string_view text, int64_t end);

  size_t size() const { return tokens_.size(); }
  // Takes back the tokens of this row that came after the first `size` of the list.
  void Truncate(size_t size);
  void EndRow() { row_ends_.push_back(std::ssize(tokens_)); }

 private:
  friend class Tokens;

  struct Token {
    size_t text_end;
    int64_t start;
    int64_t end;
    int32_t id;
  };

  std::string texts_;
  std::vector<Token> tokens_;
  std::vector<int64_t> row_ends_;
};

class Tokens {
 public:
  // Calls tokenize(i, text, list) for each string, on several threads if there is enough to do, and
  // ends a row after each.
  Tokens(const Tensor& strings, double cycles_per_byte,
         FunctionRef<void(int64_t, std::string_view, TokenList&)> tokenize);

  // Each is a vector. The dtypes are int32 or int64.
  Tensor Texts() const;
  Tensor Ids(DType dtype) const;
  Tensor Starts(DType dtype = DType::kInt64) const;
  Tensor Ends(DType dtype = DType::kInt64) const;
  Tensor RowSplits(DType dtype = DType::kInt64) const;
  Tensor RowLengths() const;

 private:
  template <class T>
  Tensor Column(DType dtype, T TokenList::Token::*member) const;

  std::vector<TokenList> lists_;
  int64_t size_ = 0;
};

// The shape rule of an op whose outputs are vectors of unknown size. But output `splits` has one
// element more than input `strings`.
void TokensShape(Inference& c, int strings, int splits);

// Output 0 has a string for each row of input `values`, which input `splits` divides.
void JoinedRowsShape(Inference& c, int values, int splits);
// Its kernel. join(begin, end, out) appends to an empty `out`, perhaps on several threads.
void JoinRows(const Call& call, int values, int splits,
              FunctionRef<void(int64_t, int64_t, std::string&)> join);

// Throws INVALID_ARGUMENT unless it is in [0, count).
void RequireTokenId(int64_t id, int64_t count);

}  // namespace ab
