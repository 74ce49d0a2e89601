#include "serve/http/port.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>

#include "serve/http/connection.h"
#include "serve/models/report.h"

namespace anabranch::serve {
namespace {

using asio::ip::tcp;

asio::ssl::context TlsFor(const api::SSLConfig& config) try {
  asio::ssl::context tls(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
  tls.use_certificate_chain(asio::buffer(config.server_cert()));
  tls.use_private_key(asio::buffer(config.server_key()), asio::ssl::context::pem);
  if (!config.client_verify()) return tls;
  tls.add_certificate_authority(asio::buffer(config.custom_ca()));
  tls.set_verify_mode(asio::ssl::verify_peer | asio::ssl::verify_fail_if_no_peer_cert);
  // Without one, OpenSSL fails each client that resumes a session.
  constexpr unsigned char kSessionContext[] = "anabranch";
  SSL_CTX_set_session_id_context(tls.native_handle(), kSessionContext, sizeof kSessionContext);
  return tls;
} catch (const boost::system::system_error& error) {
  throw BadInput("cannot use the key and the certificates, which must be PEM: {}", error.what());
}

tcp::acceptor AcceptorOn(asio::io_context& io, const std::string& host, uint16_t port) try {
  tcp::acceptor acceptor(io);
  tcp::endpoint address(tcp::v6(), port);
  boost::system::error_code no_ipv6;
  if (host.empty() && !acceptor.open(tcp::v6(), no_ipv6)) {
    acceptor.set_option(asio::ip::v6_only(false));
  } else {
    address =
        *tcp::resolver(io)
             .resolve(host.empty() ? "0.0.0.0" : host, std::to_string(port), tcp::resolver::passive)
             .begin();
    acceptor.open(address.protocol());
  }
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(address);
  acceptor.listen();
  return acceptor;
} catch (const boost::system::system_error& error) {
  throw Failure(TF_UNAVAILABLE, "cannot listen for REST on {}:{}: {}. Choose another port.", host,
                port, error.code().message());
}

class RestPort final : public Port {
 public:
  RestPort(const Services& services, std::string metrics_path)
      : site_{services, {services, std::move(metrics_path)}},
        acceptor_(AcceptorOn(io_, services.options.host, *services.options.rest_port)),
        number_(acceptor_.local_endpoint().port()) {
    if (!services.tls.server_key().empty() && services.options.tls.covers_rest)
      site_.tls = TlsFor(services.tls);
    asio::co_spawn(io_, Accept(), asio::detached);
    thread_ = std::thread([this] { io_.run(); });
  }

  ~RestPort() override {
    if (thread_.joinable()) RestPort::Close(Clock::now());
  }

  int number() const override { return number_; }

  void Close(Clock::time_point deadline) override {
    asio::post(io_, [this, deadline] {
      site_.is_closing = true;
      closing_deadline_ = deadline;
      acceptor_.cancel();
    });
    thread_.join();
  }

 private:
  static constexpr std::chrono::milliseconds kTick{20};

  asio::awaitable<void> Accept() {
    boost::system::error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    while (!site_.is_closing) {
      tcp::socket socket = co_await acceptor_.async_accept(token);
      if (!error) {
        Adopt(std::move(socket));
      } else if (!site_.is_closing) {
        // Mostly for want of descriptors, which no haste would mend.
        asio::steady_timer pause(io_, kTick);
        co_await pause.async_wait(token);
      }
    }
    // The system has accepted these, and their clients think that we have.
    acceptor_.non_blocking(true);
    for (tcp::socket socket(io_); !acceptor_.accept(socket, error);) Adopt(std::move(socket));
    acceptor_.close();
  }

  void Adopt(tcp::socket socket) {
    const size_t most = site_.services.options.limits.connections;
    constexpr size_t kMostBeingRefused = 256;
    const bool is_surplus = served_ == most;
    if (is_surplus && connections_.size() >= most + kMostBeingRefused) return;
    const auto connection =
        connections_.emplace(connections_.end(), std::move(socket), site_, is_surplus);
    served_ += is_surplus ? 0 : 1;
    asio::co_spawn(io_, connection->Serve(),
                   [this, connection, is_surplus](const std::exception_ptr&) {
                     connections_.erase(connection);
                     served_ -= is_surplus ? 0 : 1;
                   });
    if (!std::exchange(is_sweeping_, true)) asio::co_spawn(io_, Sweep(), asio::detached);
  }

  asio::awaitable<void> Sweep() {
    for (asio::steady_timer timer(io_); !connections_.empty();) {
      timer.expires_after(kTick);
      co_await timer.async_wait(asio::use_awaitable);
      const Clock::time_point now = Clock::now();
      for (Connection& connection : connections_)
        now > closing_deadline_ ? connection.Interrupt() : connection.Check(now);
    }
    is_sweeping_ = false;
  }

  asio::io_context io_{1};
  HttpSite site_;
  tcp::acceptor acceptor_;
  const int number_;
  std::list<Connection> connections_;
  size_t served_ = 0;
  bool is_sweeping_ = false;
  Clock::time_point closing_deadline_ = Clock::time_point::max();
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Port> ListenForRest(const Services& services, std::string metrics_path) {
  return std::make_unique<RestPort>(services, std::move(metrics_path));
}

}  // namespace anabranch::serve
