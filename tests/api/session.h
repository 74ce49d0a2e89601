// A session of the plain C API, which knows tensors by their nodes' names.
#pragma once

#include "api/helpers.h"

namespace anabranch {

using SessionOptions = detail::Owned<TF_SessionOptions, TF_DeleteSessionOptions>;

class CSession {
 public:
  // Of a SavedModel with the tag "serve".
  explicit CSession(const std::string& folder, const TF_SessionOptions* options = nullptr) {
    const char* const tag = "serve";
    const SessionOptions plain(TF_NewSessionOptions());
    session_ = detail::Call(TF_LoadSessionFromSavedModel, options ? options : plain.get(), nullptr,
                            folder.c_str(), &tag, 1, graph_.get(), nullptr);
  }
  CSession(const CSession&) = delete;
  CSession& operator=(const CSession&) = delete;
  ~CSession() { detail::Call(TF_DeleteSession, session_); }

  TF_Output Find(const std::string& node) const {
    return {TF_GraphOperationByName(graph_.get(), node.c_str()), 0};
  }

  std::vector<Tensor> Run(const std::string& feed, const Tensor& value,
                          const std::vector<std::string>& fetches) const {
    const TF_Output input = Find(feed);
    TF_Tensor* const fed = value.get();
    std::vector<TF_Output> outputs;
    for (const std::string& fetch : fetches) outputs.push_back(Find(fetch));
    std::vector<TF_Tensor*> results(fetches.size());
    detail::Call(TF_SessionRun, session_, nullptr, &input, &fed, 1, outputs.data(), results.data(),
                 static_cast<int>(results.size()), nullptr, 0, nullptr);
    return {results.begin(), results.end()};
  }

  TF_Graph* graph() const { return graph_.get(); }
  TF_Session* get() const { return session_; }

 private:
  detail::Owned<TF_Graph, TF_DeleteGraph> graph_{TF_NewGraph()};
  TF_Session* session_;
};

}  // namespace anabranch
