#pragma once

#include "serve/models/loader.h"
#include "serve/run/dispatcher.h"

namespace anabranch::serve {

// What a port needs of the server, all of which outlasts its requests.
struct Services {
  const ServerOptions& options;
  const api::SSLConfig& tls;  // Without a key for none.
  const Catalog& catalog;
  Loader& loader;
  Dispatcher& dispatcher;
  Metrics& metrics;
  Load& load;
};

// It listens from when it is made. It may be destroyed once no worker has a request of it.
class Port {
 public:
  virtual ~Port() = default;
  virtual int number() const = 0;
  // Takes no more requests, and returns when those under way are answered or else abandoned.
  virtual void Close(Clock::time_point deadline) = 0;
};

}  // namespace anabranch::serve
