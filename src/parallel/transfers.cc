// The ops that send and receive through the rendezvous.
#include "framework/op.h"
#include "parallel/rendezvous.h"

namespace ab {
namespace {

// The key of the op's tensor of this number.
using KeyOf = std::string (*)(const Attrs&, int);

Op DefineSender(std::string definition, KeyOf key, int others = 0) {
  return Define(std::move(definition))
      .Stateful()
      .AllocatesOutputs()
      .Kernel([key, others](Call& call) {
        for (int i = 0; i < call.num_inputs() - others; ++i) {
          Rendezvous::Of(*call.environment().shared_resources)
              ->Send(key(call.attrs(), i), call.input(i), call.environment());
        }
      });
}

Op DefineReceiver(std::string definition, KeyOf key) {
  return Define(std::move(definition))
      .Stateful()
      .MayBlock()
      .AllocatesOutputs()
      .Kernel([key](Call& call) {
        for (int i = 0; i < call.num_outputs(); ++i) {
          call.SetOutput(i, Rendezvous::Of(*call.environment().shared_resources)
                                ->Receive(key(call.attrs(), i), call.environment()));
        }
      });
}

std::string KeyBetweenDevices(const Attrs& attrs, int /*number*/) {
  return Rendezvous::Key(attrs.GetString("send_device"), attrs.GetInt("send_device_incarnation"),
                         attrs.GetString("recv_device"), attrs.GetString("tensor_name"));
}

const std::string kEnds =
    "tensor_name: string; send_device: string; send_device_incarnation: int; recv_device: string; "
    "client_terminated: bool = false";

Op DefineSend(const std::string& name) {
  return DefineSender(name + "(tensor: T) -> () where T: type; " + kEnds, KeyBetweenDevices);
}
Op DefineRecv(const std::string& name) {
  return DefineReceiver(name + "() -> (tensor: tensor_type) where tensor_type: type; " + kEnds,
                        KeyBetweenDevices);
}

const Op kSends[] = {DefineSend("Send"), DefineSend("_Send"), DefineSend("_HostSend")};
const Op kRecvs[] = {DefineRecv("Recv"), DefineRecv("_Recv"), DefineRecv("_HostRecv")};

std::string KeyToHost(const Attrs& attrs, int number) {
  return fmt::format("{}_dtoh_{}", attrs.GetString("key"), number);
}
std::string KeyFromHost(const Attrs& attrs, int number) {
  return fmt::format("{}_htod_{}", attrs.GetString("key"), number);
}

const std::string kHostAttrs = "key: string; device_ordinal: int; device_type: string = 'TPU'";

const Op kXlaSendToHost =
    DefineSender("XlaSendToHost(input: Tinput) -> () where Tinput: type; key: string", KeyToHost);
const Op kXlaRecvAtHost = DefineReceiver(
    "_XlaRecvAtHost(dynamic_key: string) -> (outputs: Toutputs) where Toutputs: list(type) >= 0; " +
        kHostAttrs,
    KeyToHost);
const Op kXlaSendFromHost = DefineSender(
    "_XlaSendFromHost(inputs: Tinputs, dynamic_key: string) -> () where Tinputs: list(type) >= "
    "0; " +
        kHostAttrs,
    KeyFromHost, 1);
const Op kXlaRecvFromHost =
    DefineReceiver(
        "XlaRecvFromHost() -> (output: Toutput) where Toutput: type; shape: shape; key: string",
        KeyFromHost)
        .Shape([](Inference& c) { c.SetShape(0, c.attrs().GetShape("shape")); });

}  // namespace
}  // namespace ab
