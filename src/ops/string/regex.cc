// Ops that match and replace with RE2. A pattern is compiled once, when its kernel is prepared.
#include <re2/re2.h>

#include <memory>

#include "base/fork.h"
#include "ops/string/strings.h"

namespace ab {
namespace {

std::shared_ptr<const RE2> Compile(std::string_view pattern) {
  auto regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
  Require(regex->ok(), "{} is not a valid RE2 pattern: {}", Quoted(pattern), regex->error());
  return regex;
}

Kernel MatchKernel(std::string_view pattern) {
  return [regex = Compile(pattern)](Call& call) {
    const ScopedForkDelay delay;  // A match takes locks within the pattern.
    ForEachString(call.input(0), 10, [&](int64_t i, std::string_view text) {
      call.output(0).data<bool>()[i] = RE2::FullMatch(text, *regex);
    });
  };
}

Kernel ReplaceKernel(const Site& site, std::string_view pattern, std::string_view rewrite) {
  return [regex = Compile(pattern), rewrite = std::string(rewrite),
          global = site.attrs().GetBool("replace_global")](Call& call) {
    const ScopedForkDelay delay;
    MapStrings(call, 40, [&](std::string_view text, std::string& out) {
      out = text;
      if (global) {
        RE2::GlobalReplace(&out, *regex, rewrite);
      } else {
        RE2::Replace(&out, *regex, rewrite);
      }
    });
  };
}

// Every input after the first is a scalar.
void RegexShape(Inference& c) {
  for (int i = 1; i < c.num_inputs(); ++i) c.shape(i, 0);
  SameShape(c);
}

const Op kRegexFullMatch =
    Define("RegexFullMatch(input: string, const pattern: string) -> (output: bool)")
        .Shape(RegexShape)
        .Prepare([](const Site& site) { return MatchKernel(site.value(1).scalar<String>()); });

const Op kStaticRegexFullMatch =
    Define("StaticRegexFullMatch(input: string) -> (output: bool) where pattern: string")
        .Shape(SameShape)
        .Prepare([](const Site& site) { return MatchKernel(site.attrs().GetString("pattern")); });

const Op kRegexReplace =
    Define(
        "RegexReplace(input: string, const pattern: string, const rewrite: string) "
        "-> (output: string) where replace_global: bool = true")
        .Shape(RegexShape)
        .Prepare([](const Site& site) {
          return ReplaceKernel(site, site.value(1).scalar<String>(),
                               site.value(2).scalar<String>());
        });

const Op kStaticRegexReplace =
    Define(
        "StaticRegexReplace(input: string) -> (output: string) "
        "where pattern: string; rewrite: string; replace_global: bool = true")
        .Shape(SameShape)
        .Prepare([](const Site& site) {
          return ReplaceKernel(site, site.attrs().GetString("pattern"),
                               site.attrs().GetString("rewrite"));
        });

}  // namespace
}  // namespace ab
