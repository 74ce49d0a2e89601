module client

go 1.21

require github.com/mattn/go-tflite v1.0.5
