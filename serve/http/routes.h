// What each method and path of REST does.
#pragma once

#include <re2/re2.h>

#include "serve/run/port.h"

namespace anabranch::serve {

struct HttpReply {
  static HttpReply Of(Reply reply);
  static HttpReply Refusal(int status, std::string_view message);

  int status;
  std::string body;
  const char* type = "application/json";
};

struct HttpCall {
  std::string_view verb;
  std::string_view target;
  std::string_view encoding;
  std::string body;
};

class Routes {
 public:
  // An empty path means no metrics.
  Routes(const Services& services, std::string metrics_path);

  // Gives nothing if it has submitted the request.
  std::optional<HttpReply> Handle(HttpCall call, const RequestPtr& request) const;

 private:
  std::optional<HttpReply> HandleModel(HttpCall call, const RequestPtr& request) const;

  const Services services_;
  const std::string metrics_path_;
  const RE2 model_path_;
};

}  // namespace anabranch::serve
