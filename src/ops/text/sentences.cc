// Sentence fragments, in tokens or in bytes. A fragment ends with marks that can end a sentence,
// and any closing brackets after them.
#include <algorithm>
#include <array>
#include <optional>

#include "format/bytes/utf8.h"
#include "ops/string/letter_case.h"
#include "ops/string/strings.h"
#include "ops/text/unicode_module.h"

namespace ab {
namespace {

// What a token is, or what starts at a byte.
struct Mark {
  int64_t size = 1;
  bool is_terminal = false;
  bool is_ellipsis = false;
  bool is_opening = false;
  bool is_bracket = false;  // A closing one.
  bool is_closing = false;  // A bracket or a quote.
  bool is_punctuation = false;
  bool is_acronym = false;
  bool is_emoticon = false;
};

Mark MarkOfCharacter(int32_t point) {
  const auto is = [&](unsigned traits, std::u32string_view others) {
    return HasTrait(point, traits) || others.find(point) != std::u32string_view::npos;
  };
  const bool is_bracket = is(UnicodeModule::kCloses, U">\uFD3F");
  return {.is_terminal = is(UnicodeModule::kEndsSentence, U"\u037E\u055C\u055E\u17D4\u2026"),
          .is_ellipsis = point == U'\u2026',
          .is_opening = is(UnicodeModule::kOpens, U"<\uFD3E"),
          .is_bracket = is_bracket,
          .is_closing = is_bracket || is(UnicodeModule::kQuotes, U"`\uFF02\uFF07"),
          .is_punctuation = is(UnicodeModule::kPunctuation | UnicodeModule::kDash, U"`<>~\u166D")};
}

Mark MarkOfToken(std::string_view token, int64_t properties) {
  constexpr int64_t kEmoticon = 0x80;
  constexpr int64_t kAcronym = 0x100;
  Mark mark;
  if (std::string_view rest = token; !rest.empty()) {
    const int32_t point = TakeUtf8(rest);
    if (rest.empty()) mark = MarkOfCharacter(point);
  }
  if (token == "...") mark.is_terminal = mark.is_ellipsis = true;
  if (token == "''") mark.is_closing = true;
  mark.is_acronym = (properties & kAcronym) != 0 && token.ends_with('.');
  mark.is_emoticon = (properties & kEmoticon) != 0;
  return mark;
}

// The size of the longest that `text` starts with, or zero.
size_t EmoticonSize(std::string_view text) {
  // Those that TensorFlow Text recognises, each between spaces.
  constexpr std::string_view kAll =
      R"list( #-) (=^..^=) (=^.^=) (]:{ *) *-) -<@% -_- 0:) 0:-) 0;^) 3:-) 8'( 8-) :# :$ :& :'( :') )list"
      R"list(:'-( :'-) :( :(:) :) :* :-# :-& :-( :-) :-)) :-))) :-)))) :-))))) :-* :-, :-. :-/ :-< )list"
      R"list(:-D :-J :-O :-P :-S :-[ :-\ :-c :-o :-p :-s :-| :-|| :/ :3 :< :> :@ :D :O :P :S :X) :[ )list"
      R"list(:\ :] :^) :^* :c :o :o) :p :s :{ :| :} ;( ;) ;* ;-) ;-*=( ;-P ;-] ;-p ;P ;] ;^) ;_; ;p )list"
      R"list(<3 <\3 ='( =) =/ =D =O =P =\ =] =^_^= =o =p =| >.< >:( >:) >:-( >:-) >:/ >:O >:P >:[ )list"
      R"list(>:\ >;) >=( >_< >_>^ B) B-) D: D:< DX O.O O:-) O=) T_T X( X-( X-O X-o XD ^<_< ^_^ o.o )list"
      R"list(o_o; u_u x_x |-O |;-) }:) }:-) }=) ~@~ )list";
  static const std::array<std::vector<std::string_view>, 256> by_first_byte = [&] {
    std::array<std::vector<std::string_view>, 256> lists;
    for (size_t at = 1, end = 0; at < kAll.size(); at = end + 1) {
      end = kAll.find(' ', at);
      lists[static_cast<uint8_t>(kAll[at])].push_back(kAll.substr(at, end - at));
    }
    return lists;
  }();
  size_t size = 0;
  for (const std::string_view each : by_first_byte[static_cast<uint8_t>(text[0])]) {
    if (text.starts_with(each)) size = std::max(size, each.size());
  }
  return size;
}

// Of capitals with a period after each, as in "U.S.". Zero unless there are two.
size_t AcronymSize(std::string_view text) {
  size_t size = 0;
  while (size + 1 < text.size() && text[size] >= 'A' && text[size] <= 'Z' && text[size + 1] == '.')
    size += 2;
  return size > 2 ? size : 0;
}

Mark MarkAtStartOf(std::string_view text) {
  if (text.empty()) return {};
  std::string_view rest = text;
  Mark mark = MarkOfCharacter(TakeUtf8(rest));
  if (mark.is_terminal || mark.is_closing) mark.size = std::ssize(text) - std::ssize(rest);
  const auto note = [&](size_t size, bool& flag) {
    if (size == 0) return;
    mark.size = static_cast<int64_t>(size);
    flag = true;
  };
  note(text.starts_with("...") ? 3 : 0, mark.is_ellipsis);
  note(text.starts_with("''") ? 2 : 0, mark.is_closing);
  note(AcronymSize(text), mark.is_acronym);
  note(EmoticonSize(text), mark.is_emoticon);
  return mark;
}

using MarkAt = FunctionRef<Mark(int64_t)>;

// Its terminal marks are [terminal, closing), and its closing ones [closing, end). Without any,
// `terminal` is -1 and `closing` is `end`.
struct Fragment {
  int64_t start;
  int64_t terminal;
  int64_t closing;
  int64_t end;
};

Fragment FragmentFrom(int64_t start, int64_t size, MarkAt mark_at) {
  int64_t at = start;
  int64_t terminal = -1;
  while (at < size && terminal < 0) {
    const Mark mark = mark_at(at);
    if (mark.is_terminal || mark.is_acronym || mark.is_emoticon) terminal = at;
    at += mark.size;
  }
  std::optional<int64_t> closing;
  while (at < size) {
    const Mark mark = mark_at(at);
    const bool goes_on = mark.is_emoticon || (closing ? mark.is_ellipsis : mark.is_terminal);
    if (!goes_on && !mark.is_bracket) break;
    if (!goes_on && !closing) closing = at;
    at += mark.size;
  }
  return {start, terminal, closing.value_or(at), at};
}

bool AnyMark(int64_t begin, int64_t end, MarkAt mark_at, bool Mark::*flag) {
  while (begin < end && !(mark_at(begin).*flag)) ++begin;
  return begin < end;
}

// The last ellipsis or emoticon in [begin, end), which need not end a sentence. -1 if none.
int64_t LastDoubtful(int64_t begin, int64_t end, MarkAt mark_at) {
  while (end-- > begin) {
    if (const Mark mark = mark_at(end); mark.is_ellipsis || mark.is_emoticon) return end;
  }
  return -1;
}

// Whether a mark after the first leaves no doubt, as in "what?!".
bool HasSecondTerminal(const Fragment& fragment, MarkAt mark_at) {
  for (int64_t at = fragment.terminal; at < fragment.closing;) {
    const Mark mark = mark_at(at);
    const bool is_doubtful = mark.is_ellipsis || mark.is_emoticon;
    if (at > fragment.terminal && mark.is_punctuation && !is_doubtful) return true;
    at += is_doubtful ? mark.size : 1;
  }
  return false;
}

class Fragments {
 public:
  void Add(const Fragment& fragment, int64_t terminal, bool brackets_hold_sentence,
           MarkAt mark_at) {
    enum Property : uint8_t { kTerminal = 1, kSeveral = 2, kBracket = 4, kBracketedSentence = 8 };
    int64_t properties = 0;
    if (fragment.terminal >= 0) {
      properties = kTerminal | (HasSecondTerminal(fragment, mark_at) ? kSeveral : 0);
      if (AnyMark(fragment.closing, fragment.end, mark_at, &Mark::is_bracket))
        properties |= kBracket | (brackets_hold_sentence ? kBracketedSentence : 0);
    }
    const std::array values = {fragment.start, fragment.end, properties,
                               fragment.terminal < 0 ? -1 : terminal};
    for (size_t i = 0; i < values.size(); ++i) outputs_[i].push_back(values[i]);
    ++outputs_.back().back();
  }

  void StartRow() { outputs_.back().push_back(0); }

  void Output(Call& call) const {
    for (int i = 0; i < std::ssize(outputs_); ++i) call.SetOutput(i, Tensor::Vector(outputs_[i]));
  }

 private:
  std::array<std::vector<int64_t>, 5> outputs_;
};

void AddFragmentsOfTokens(int64_t size, MarkAt mark_at, Fragments& fragments) {
  bool opened_at_start = false;  // Whether the latest opening bracket began its fragment.
  for (int64_t start = 0; start < size;) {
    const Fragment fragment = FragmentFrom(start, size, mark_at);
    if (AnyMark(start, fragment.end, mark_at, &Mark::is_opening))
      opened_at_start = !AnyMark(start + 1, fragment.end, mark_at, &Mark::is_opening);
    // In "so...!" it is the "!" that ends the sentence.
    const int64_t after =
        LastDoubtful(std::max(start, fragment.terminal), fragment.closing, mark_at) + 1;
    fragments.Add(fragment, after == 0 || after == fragment.closing ? fragment.terminal : after,
                  opened_at_start, mark_at);
    start = fragment.end;
  }
}

void AddFragmentsOfText(std::string_view text, Fragments& fragments) {
  const auto mark_at = [&](int64_t at) { return MarkAtStartOf(text.substr(at)); };
  for (int64_t start = 0; start < std::ssize(text);) {
    if (std::string_view rest = text.substr(start);
        HasTrait(TakeUtf8(rest), UnicodeModule::kSpace)) {
      ++start;  // Even for a wide space, as in TensorFlow Text.
      continue;
    }
    const Fragment fragment = FragmentFrom(start, std::ssize(text), mark_at);
    // Here it takes the doubtful mark itself, and never finds a sentence in brackets.
    const int64_t last =
        LastDoubtful(std::max(start, fragment.terminal) + 1, fragment.closing + 1, mark_at);
    fragments.Add(fragment, last < 0 || last == fragment.closing ? fragment.terminal : last, false,
                  mark_at);
    start = fragment.end;
  }
}

Op DefineFragments(std::string_view name_and_inputs, std::string_view attrs) {
  return Define(fmt::format("{} -> (fragment_start: int64, fragment_end: int64, "
                            "fragment_properties: int64, terminal_punc_token: int64, "
                            "output_row_lengths: int64){}",
                            name_and_inputs, attrs))
      .Shape([](Inference& c) {
        for (int i = 0; i < 4; ++i) c.SetShape(i, {kUnknown});
        c.SetShape(4, c.shape(0, 1));
        for (int i = 2; i < c.num_inputs(); ++i) Merge(c.shape(i - 1, 1), c.shape(i, 1));
      })
      .AllocatesOutputs();
}

const Op kSentenceFragments =
    DefineFragments(
        "SentenceFragments(row_lengths: int64, token_start: int64, token_end: int64, "
        "token_word: string, token_properties: int64)",
        " where input_encoding: string; errors: {'strict', 'replace', 'ignore'} = 'replace'; "
        "replacement_char: int = 65533; replace_control_characters: bool = false")
        .Kernel([](Call& call) {
          std::string encoding;
          AppendAsciiInCase(encoding, call.attrs().GetString("input_encoding"), LetterCase::kUpper);
          if (encoding != "UTF-8" && encoding != "UTF8")
            throw Unimplemented("the tokens must be in UTF-8, not {}", Quoted(encoding));
          Fragments fragments;
          int64_t first = 0;
          for (const int64_t length : call.input(0).values<int64_t>()) {
            Require(length >= 0 && length <= call.input(3).size() - first,
                    "a row of {} does not fit the {} tokens", length, call.input(3).size());
            const auto mark_at = [&](int64_t i) {
              return MarkOfToken(call.input(3).data<String>()[first + i],
                                 call.input(4).data<int64_t>()[first + i]);
            };
            fragments.StartRow();
            AddFragmentsOfTokens(length, mark_at, fragments);
            first += length;
          }
          Require(first == call.input(3).size(), "the rows hold {} tokens, but there are {}", first,
                  call.input(3).size());
          fragments.Output(call);
        });

const Op kSentenceFragmentsV2 =
    DefineFragments("SentenceFragmentsV2(doc: string)", "").Kernel([](Call& call) {
      Fragments fragments;
      for (const std::string_view text : call.input(0).values<String>()) {
        fragments.StartRow();
        AddFragmentsOfText(text, fragments);
      }
      fragments.Output(call);
    });

}  // namespace
}  // namespace ab
