// Loads a model and runs it as the standard input says, with nothing but TensorFlow's C API.
// models.py is the other end. A number is 8 bytes, and a text or a list starts with its length.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <io.h>
#endif

#include "tensorflow/c/c_api.h"

enum { kMost = 256 };

static TF_Status* status;
static TF_Graph* graph;

static void Check(void) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

static void ReadBytes(void* to, size_t size) {
  if (fread(to, 1, size, stdin) != size) exit(2);
}

static int64_t ReadNumber(void) {
  int64_t number = 0;
  ReadBytes(&number, sizeof number);
  return number;
}

static int ReadCount(void) {
  const int64_t count = ReadNumber();
  if (count > kMost) exit(2);
  return (int)count;
}

// It is never freed.
static TF_Buffer ReadText(void) {
  const size_t length = ReadNumber();
  char* text = calloc(length + 1, 1);
  ReadBytes(text, length);
  return (TF_Buffer){text, length, NULL};
}

static TF_Operation* ReadOperation(void) { return TF_GraphOperationByName(graph, ReadText().data); }

static TF_Output ReadOutput(void) {
  TF_Operation* operation = ReadOperation();
  return (TF_Output){operation, (int)ReadNumber()};
}

static TF_Tensor* ReadTensor(void) {
  const TF_DataType dtype = (TF_DataType)ReadNumber();
  const int rank = ReadCount();
  int64_t shape[kMost];
  size_t count = 1;
  for (int i = 0; i < rank; ++i) count *= shape[i] = ReadNumber();
  const size_t size = count * (dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype));
  TF_Tensor* tensor = TF_AllocateTensor(dtype, shape, rank, size);
  if (dtype != TF_STRING) ReadBytes(TF_TensorData(tensor), size);
  for (size_t i = 0; dtype == TF_STRING && i < count; ++i) {
    TF_TString* string = (TF_TString*)TF_TensorData(tensor) + i;
    const TF_Buffer text = ReadText();
    TF_StringInit(string);
    TF_StringCopy(string, text.data, text.length);
  }
  return tensor;
}

static void WriteNumber(int64_t number) { fwrite(&number, sizeof number, 1, stdout); }

static void WriteText(const void* text, size_t length) {
  WriteNumber((int64_t)length);
  fwrite(text, 1, length, stdout);
}

static void WriteTensor(const TF_Tensor* tensor) {
  const TF_DataType dtype = TF_TensorType(tensor);
  WriteNumber(dtype);
  WriteNumber(TF_NumDims(tensor));
  for (int i = 0; i < TF_NumDims(tensor); ++i) WriteNumber(TF_Dim(tensor, i));
  if (dtype != TF_STRING) WriteText(TF_TensorData(tensor), TF_TensorByteSize(tensor));
  for (int64_t i = 0; dtype == TF_STRING && i < TF_TensorElementCount(tensor); ++i) {
    const TF_TString* string = (const TF_TString*)TF_TensorData(tensor) + i;
    WriteText(TF_StringGetDataPointer(string), TF_StringGetSize(string));
  }
}

// With tags, the text is a SavedModel's path. With none, it is a graph.
static TF_Session* Load(void) {
  const TF_Buffer model = ReadText();
  const char* tags[kMost];
  const int count = ReadCount();
  for (int i = 0; i < count; ++i) tags[i] = ReadText().data;
  TF_SessionOptions* options = TF_NewSessionOptions();
  if (count > 0)
    return TF_LoadSessionFromSavedModel(options, NULL, model.data, tags, count, graph, NULL,
                                        status);
  TF_GraphImportGraphDef(graph, &model, TF_NewImportGraphDefOptions(), status);
  Check();
  return TF_NewSession(graph, options, status);
}

static void Run(TF_Session* session) {
  TF_Output feeds[kMost];
  TF_Output fetches[kMost];
  TF_Tensor* inputs[kMost];
  TF_Tensor* outputs[kMost];
  const TF_Operation* targets[kMost];
  const int feed_count = ReadCount();
  for (int i = 0; i < feed_count; ++i) {
    feeds[i] = ReadOutput();
    inputs[i] = ReadTensor();
  }
  const int fetch_count = ReadCount();
  for (int i = 0; i < fetch_count; ++i) fetches[i] = ReadOutput();
  const int target_count = ReadCount();
  for (int i = 0; i < target_count; ++i) targets[i] = ReadOperation();
  TF_SessionRun(session, NULL, feeds, inputs, feed_count, fetches, outputs, fetch_count, targets,
                target_count, NULL, status);
  Check();
  for (int i = 0; i < fetch_count; ++i) WriteTensor(outputs[i]);
  fflush(stdout);
}

int main(void) {
#ifdef _WIN32
  _setmode(_fileno(stdin), _O_BINARY);
  _setmode(_fileno(stdout), _O_BINARY);
#endif
  status = TF_NewStatus();
  graph = TF_NewGraph();
  TF_Session* session = Load();
  Check();
  while (ReadNumber() != 0) Run(session);
  TF_DeleteSession(session, status);
  Check();
  return 0;
}
