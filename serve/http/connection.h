// One client's connection. All of it happens on the port's thread.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "serve/http/routes.h"

namespace anabranch::serve {

namespace asio = boost::asio;

struct HttpSite {
  const Services services;
  const Routes routes;
  std::optional<asio::ssl::context> tls{};
  bool is_closing = false;
};

class Connection {
 public:
  // One that is surplus is only told so.
  Connection(asio::ip::tcp::socket socket, HttpSite& site, bool is_surplus);

  asio::awaitable<void> Serve();

  // The port calls this every few milliseconds, so that no request needs a timer of its own.
  void Check(Clock::time_point now);
  // Ends whatever it is waiting for.
  void Interrupt();

 private:
  enum class Phase : uint8_t { kIdle, kTransfer, kWaiting };
  using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;
  using ErrorCode = boost::system::error_code;
  class Exchange;

  // The socket, or TLS over it. One type for both halves the code that templates make.
  struct Stream {
    using executor_type = asio::ip::tcp::socket::executor_type;
    executor_type get_executor() { return socket.get_executor(); }
    auto async_read_some(const auto& buffers, auto&& handler) {
      return tls ? tls->async_read_some(buffers, std::forward<decltype(handler)>(handler))
                 : socket.async_read_some(buffers, std::forward<decltype(handler)>(handler));
    }
    auto async_write_some(const auto& buffers, auto&& handler) {
      return tls ? tls->async_write_some(buffers, std::forward<decltype(handler)>(handler))
                 : socket.async_write_some(buffers, std::forward<decltype(handler)>(handler));
    }

    asio::ip::tcp::socket socket;
    std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls{};
  };

  // Each is false when the connection is to end.
  asio::awaitable<bool> AwaitRequest(bool is_first);
  asio::awaitable<bool> ServeRequest();
  asio::awaitable<bool> Write(HttpReply reply, unsigned version, bool keeps_alive, bool is_head);

  // A refusal, or nothing if the request has been read or its client has gone.
  asio::awaitable<std::optional<HttpReply>> Read(Parser& parser, Share& share);
  asio::awaitable<HttpReply> AwaitAnswer(Exchange& exchange);
  asio::awaitable<void> Linger();
  void Enter(Phase phase, double seconds);
  HttpReply RefusalFor(const ErrorCode& error) const;

  HttpSite& site_;
  const Limits& limits_ = site_.services.options.limits;
  const bool is_surplus_;
  Stream stream_;
  boost::beast::flat_buffer buffer_;
  asio::steady_timer answered_;  // It never expires, and is cancelled to wake the connection.
  Phase phase_ = Phase::kIdle;
  Clock::time_point deadline_ = Clock::time_point::max();
};

}  // namespace anabranch::serve
