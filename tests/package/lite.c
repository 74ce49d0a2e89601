// Runs the TFLite file that is its argument, on zeros.
#include <tensorflow/lite/c/c_api.h>

int main(int count, char** arguments) {
  TfLiteModel* model = TfLiteModelCreateFromFile(arguments[count - 1]);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  return interpreter == NULL || TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk ||
         TfLiteInterpreterInvoke(interpreter) != kTfLiteOk;
}
