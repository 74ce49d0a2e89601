#include "garbage.h"

#include <atomic>

namespace anabranch::python {
namespace {

struct Garbage {
  PyObject* object;
  Garbage* next;
};

std::atomic<Garbage*> garbage{nullptr};
thread_local int open_collections = 0;

int CollectGarbage(void* /*argument*/ = nullptr) {
  if (!HasGarbage()) return 0;
  for (Garbage* item = garbage.exchange(nullptr); item != nullptr;) {
    Py_DECREF(item->object);
    delete std::exchange(item, item->next);
  }
  return 0;
}

}  // namespace

std::shared_ptr<void> Keeping(Object object) {
  return {new Garbage{object.release(), nullptr}, [](Garbage* item) {
            Garbage* first = garbage;
            do item->next = first;
            while (!garbage.compare_exchange_weak(first, item));
            if (first == nullptr && open_collections == 0 && Py_IsInitialized() != 0)
              Py_AddPendingCall(CollectGarbage, nullptr);
          }};
}

bool HasGarbage() { return garbage.load(std::memory_order_relaxed) != nullptr; }

ScopedCollection::ScopedCollection() { ++open_collections; }

ScopedCollection::~ScopedCollection() {
  --open_collections;
  CollectGarbage();
}

}  // namespace anabranch::python
