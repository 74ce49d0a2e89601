#include "serve/http/routes.h"

#include <absl/strings/numbers.h>

#include <charconv>

#include "serve/models/report.h"
#include "serve/protocol/json_writer.h"
#include "serve/protocol/prediction_service.h"
#include "serve/protocol/rest_methods.h"

namespace anabranch::serve {
namespace {

int StatusOf(TF_Code code) {
  // In the order of the codes.
  constexpr int kStatuses[] = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                               400, 409, 400, 501, 500, 503, 500, 401};
  return kStatuses[code];
}

std::string PercentDecoded(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return plain;
}

std::string MetadataInJson(const Version& version) {
  return fmt::format("{{\n\"model_spec\": {},\n\"metadata\": {{\"signature_def\": {}}}\n}}\n",
                     MessageInJson(version.Spec()), MessageInJson(SignaturesOf(version)));
}

}  // namespace

HttpReply HttpReply::Of(Reply reply) {
  return reply.code == TF_OK ? HttpReply{StatusOf(TF_OK), std::move(reply.bytes)}
                             : Refusal(StatusOf(reply.code), reply.bytes);
}

HttpReply HttpReply::Refusal(int status, std::string_view message) {
  return {status, ErrorInJson(message)};
}

Routes::Routes(const Services& services, std::string metrics_path)
    : services_(services),
      metrics_path_(std::move(metrics_path)),
      model_path_(R"((?i)/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?([:/]\w+)?)") {}

std::optional<HttpReply> Routes::Handle(HttpCall call, const RequestPtr& request) const try {
  const std::string_view path = call.target = call.target.substr(0, call.target.find('?'));
  if (call.verb == "OPTIONS" && services_.options.allows_other_origins) return HttpReply{200, ""};
  if (data::Lowered(path.substr(0, 4)) == "/v1/") return HandleModel(std::move(call), request);
  if (call.verb == "GET" && path == "/healthz") return HttpReply{200, "{\"live\": true}\n"};
  if (call.verb == "GET" && path == "/readyz") {
    if (services_.catalog.IsReady()) return HttpReply{200, "{\"ready\": true}\n"};
    throw Error(TF_UNAVAILABLE, "a model has no version yet, or the server is stopping");
  }
  if (call.verb == "GET" && path == metrics_path_ && !path.empty())
    return HttpReply{200, services_.metrics.Page(), "text/plain; version=0.0.4"};
  throw Failure(TF_NOT_FOUND, "there is nothing at {}. Models are under /v1/models/.",
                Quoted(path));
} catch (const std::exception&) {
  return HttpReply::Of(CurrentFailure());
}

std::optional<HttpReply> Routes::HandleModel(HttpCall call, const RequestPtr& request) const {
  const auto malformed = [&] {
    return BadInput(
        "Malformed request: {} {}. GET /v1/models/NAME or its /metadata, or POST to "
        "/v1/models/NAME:predict, :classify or :regress.",
        call.verb, call.target);
  };
  std::string name;
  std::string number;
  std::string label;
  std::string action;
  if (!RE2::FullMatch({call.target.data(), call.target.size()}, model_path_, &name, &number, &label,
                      &action))
    throw malformed();
  action = data::Lowered(action);
  api::ModelSpec spec;
  spec.set_name(PercentDecoded(name));
  if (!label.empty()) spec.set_version_label(PercentDecoded(label));
  if (int64_t value = 0; !number.empty()) {
    if (!absl::SimpleAtoi(number, &value)) throw BadInput("no version is {}", Quoted(number));
    spec.mutable_version()->set_value(value);
  }

  const Catalog& catalog = services_.catalog;
  if (call.verb == "GET") {
    if (action.empty()) return HttpReply{200, MessageInJson(catalog.Status(spec))};
    if (action == "/metadata") return HttpReply{200, MetadataInJson(*catalog.Find(spec))};
    if (action == "/example")
      return HttpReply{200, ExampleInJson(catalog.Find(spec)->endpoint("", TF_NOT_FOUND))};
  }
  const auto method = std::ranges::find_if(RestMethods(), [&](const RestMethod& each) {
    return action.starts_with(':') && action.substr(1) == each.name;
  });
  if (call.verb != "POST" || method == RestMethods().end()) throw malformed();

  const std::string encoding = data::Lowered(call.encoding);
  if (!encoding.empty() && encoding != "identity" && encoding != "gzip")
    return HttpReply::Refusal(415, "the body must be plain or gzip, not " + Quoted(encoding));
  request->method = method->name;
  const size_t bytes = call.body.size();
  services_.dispatcher.Submit(
      request, bytes,
      [decode = method->decode, spec = std::move(spec), body = std::move(call.body),
       is_packed = encoding == "gzip",
       most = services_.options.limits.body_bytes](const Decoding& decoding) mutable {
        return decode(spec, is_packed ? Gunzipped(body, most) : std::move(body), decoding);
      });
  return std::nullopt;
}

}  // namespace anabranch::serve
