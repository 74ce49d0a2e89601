#include "serve/http/connection.h"

#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include "base/os/service.h"
#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

namespace http = boost::beast::http;

constexpr size_t kMostHeaderBytes = 16 << 10;
constexpr size_t kBytesAtOnce = 64 << 10;
constexpr double kIdleSeconds = 620;  // Load balancers keep theirs for up to ten minutes.
// Each so many bytes give a client a second more.
constexpr double kSlowestRate = 64 << 10;

auto Into(boost::system::error_code& error) {
  return asio::redirect_error(asio::use_awaitable, error);
}

}  // namespace

class Connection::Exchange final : public Request, public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Load& load, asio::any_io_executor executor)
      : Request(load, "REST"), executor_(std::move(executor)) {}

  void Answer(Reply given) override {
    asio::post(executor_,
               [self = shared_from_this(), made = HttpReply::Of(std::move(given))]() mutable {
                 self->reply = std::move(made);
                 if (self->waiter != nullptr) self->waiter->cancel();
               });
  }

  std::optional<HttpReply> reply;
  asio::steady_timer* waiter = nullptr;

 private:
  const asio::any_io_executor executor_;
};

Connection::Connection(asio::ip::tcp::socket socket, HttpSite& site, bool is_surplus)
    : site_(site),
      is_surplus_(is_surplus),
      stream_{std::move(socket)},
      buffer_(2 * kBytesAtOnce),  // That bounds a chunk's header too.
      answered_(stream_.get_executor(), Clock::time_point::max()) {
  ErrorCode ignored;
  std::ignore = stream_.socket.set_option(asio::ip::tcp::no_delay(true), ignored);
  if (site.tls) stream_.tls.emplace(stream_.socket, *site.tls);
}

void Connection::Enter(Phase phase, double seconds) {
  phase_ = phase;
  deadline_ = seconds > 0 ? Clock::now() + DurationOf(seconds) : Clock::time_point::max();
}

void Connection::Check(Clock::time_point now) {
  ErrorCode ignored;
  if (now > deadline_ ||
      (phase_ == Phase::kWaiting && os::HasHungUp(stream_.socket.native_handle())) ||
      (phase_ == Phase::kIdle && site_.is_closing && stream_.socket.available(ignored) == 0))
    Interrupt();
}

void Connection::Interrupt() {
  ErrorCode ignored;
  std::ignore = stream_.socket.cancel(ignored);
  answered_.cancel();
}

asio::awaitable<void> Connection::Serve() {
  ErrorCode error;
  Enter(Phase::kTransfer, limits_.client_seconds);
  if (stream_.tls)
    co_await stream_.tls->async_handshake(asio::ssl::stream_base::server, Into(error));
  if (is_surplus_ && !error) {
    HttpReply refusal = HttpReply::Refusal(
        503, fmt::format("the server has {} connections. Try again later.", limits_.connections));
    co_await Write(std::move(refusal), 11, false, false);
  }
  for (bool is_first = true, goes_on = !is_surplus_ && !error; goes_on; is_first = false) {
    const bool has_request = co_await AwaitRequest(is_first);
    if (!has_request) co_return;
    goes_on = co_await ServeRequest();
  }
  co_await Linger();
}

asio::awaitable<bool> Connection::AwaitRequest(bool is_first) {
  if (buffer_.size() > 0) co_return true;
  constexpr size_t kUsualRequest = 4 << 10;
  if (buffer_.capacity() > kUsualRequest) buffer_.shrink_to_fit();
  Enter(Phase::kIdle, is_first ? limits_.client_seconds : kIdleSeconds);
  ErrorCode error;
  buffer_.commit(co_await stream_.async_read_some(buffer_.prepare(kUsualRequest), Into(error)));
  co_return !error;
}

asio::awaitable<bool> Connection::ServeRequest() {
  const auto exchange = std::make_shared<Exchange>(site_.services.load, stream_.get_executor());
  Parser parser;
  std::optional<HttpReply> reply = co_await Read(parser, exchange->share);
  if (!reply && !parser.is_done()) co_return false;
  auto& request = parser.get();
  const bool is_head = request.method() == http::verb::head;
  const bool keeps_alive = !reply && request.keep_alive();
  if (!reply) {
    reply = site_.routes.Handle({is_head ? "GET" : request.method_string(), request.target(),
                                 request[http::field::content_encoding], std::move(request.body())},
                                exchange);
  }
  if (!reply) reply = co_await AwaitAnswer(*exchange);
  co_return co_await Write(*std::move(reply), request.version(), keeps_alive && !site_.is_closing,
                           is_head);
}

asio::awaitable<std::optional<HttpReply>> Connection::Read(Parser& parser, Share& share) {
  parser.header_limit(kMostHeaderBytes);
  parser.body_limit(limits_.body_bytes);
  Enter(Phase::kTransfer, limits_.client_seconds);
  ErrorCode error;
  while (!error && !parser.is_header_done())
    co_await http::async_read_some(stream_, buffer_, parser, Into(error));
  if (!error && !parser.is_done()) {
    std::string& body = parser.get().body();
    constexpr size_t kRoomForTheJsonParser = 64;
    const size_t length = parser.content_length().value_or(kBytesAtOnce);
    body.reserve(length + kRoomForTheJsonParser);
    if (length > buffer_.size()) buffer_.reserve(kBytesAtOnce);
    if (boost::beast::iequals(parser.get()[http::field::expect], "100-continue")) {
      HttpReply go_on{100, ""};
      co_await Write(std::move(go_on), 11, true, true);
    }
    parser.eager(true);
    for (const Clock::time_point base = deadline_; !error && !parser.is_done();) {
      co_await http::async_read_some(stream_, buffer_, parser, Into(error));
      deadline_ = base + DurationOf(static_cast<double>(body.size()) / kSlowestRate);
      try {
        share.HoldBytes(body.size());
      } catch (const Error&) {
        co_return HttpReply::Of(CurrentFailure());
      }
    }
  }
  const bool is_ours =
      error.category() == http::make_error_code(http::error::bad_method).category();
  if (error == asio::error::operation_aborted || (is_ours && error != http::error::end_of_stream))
    co_return RefusalFor(error);
  co_return std::nullopt;
}

HttpReply Connection::RefusalFor(const ErrorCode& error) const {
  if (error == asio::error::operation_aborted)
    return HttpReply::Refusal(408, "the request has taken too long to arrive");
  if (error == http::error::body_limit) {
    return HttpReply::Refusal(
        413, fmt::format("a body has at most {} bytes. Send fewer rows.", limits_.body_bytes));
  }
  if (error == http::error::header_limit || error == http::error::buffer_overflow)
    return HttpReply::Refusal(431, fmt::format("headers have at most {} bytes", kMostHeaderBytes));
  return HttpReply::Refusal(400, "the request is not HTTP/1: " + error.message());
}

asio::awaitable<HttpReply> Connection::AwaitAnswer(Exchange& exchange) {
  Enter(Phase::kWaiting, limits_.request_seconds);
  ErrorCode cancelled;
  exchange.waiter = &answered_;
  co_await answered_.async_wait(Into(cancelled));
  exchange.waiter = nullptr;
  if (exchange.reply) co_return *std::move(exchange.reply);
  exchange.is_abandoned = true;
  if (Clock::now() < deadline_) co_return HttpReply::Refusal(503, "the request was cancelled");
  co_return HttpReply::Refusal(
      504, fmt::format("the request has taken more than {} seconds", limits_.request_seconds));
}

asio::awaitable<bool> Connection::Write(HttpReply reply, unsigned version, bool keeps_alive,
                                        bool is_head) {
  Enter(Phase::kTransfer,
        limits_.client_seconds + static_cast<double>(reply.body.size()) / kSlowestRate);
  http::response<http::string_body> response;
  response.version(version);
  response.result(reply.status);
  if (reply.status >= 200) {
    response.set(http::field::content_type, reply.type);
    response.content_length(reply.body.size());
    response.keep_alive(keeps_alive);
  }
  if (reply.status == 503) response.set(http::field::retry_after, "1");
  if (site_.services.options.allows_other_origins) {
    response.set(http::field::access_control_allow_origin, "*");
    response.set(http::field::access_control_allow_methods, "POST, GET");
    response.set(http::field::access_control_allow_headers, "Content-Type");
  }
  if (!is_head) response.body() = std::move(reply.body);
  ErrorCode error;
  co_await http::async_write(stream_, response, Into(error));
  co_return keeps_alive && !error;
}

// Closing with bytes unread would reset the connection, and the client might lose its reply.
asio::awaitable<void> Connection::Linger() {
  constexpr double kSeconds = 2;
  Enter(Phase::kIdle, kSeconds);
  ErrorCode error;
  std::ignore = stream_.socket.shutdown(asio::socket_base::shutdown_send, error);
  buffer_.clear();
  while (!error && Clock::now() < deadline_)
    co_await stream_.socket.async_read_some(buffer_.prepare(kMostHeaderBytes), Into(error));
}

}  // namespace anabranch::serve
