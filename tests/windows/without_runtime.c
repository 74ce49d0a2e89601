// It needs no C runtime, so that it can be built for Microsoft's ABI without Microsoft's files.
#include "anabranch/c_api.h"
#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

int Start(void) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* description = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(description, "dtype", TF_DOUBLE);
  // A struct by value is where two ABIs would differ.
  const TF_Output x = {TF_FinishOperation(description, status), 0};
  return TF_GetCode(status) == TF_OK && TF_OperationOutputType(x) == TF_DOUBLE ? 0 : 1;
}
