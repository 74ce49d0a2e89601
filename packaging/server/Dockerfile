# After `make archive`: docker build --file packaging/server/Dockerfile --tag anabranch build/packages
FROM debian:12-slim
ARG ARCH=x86_64
ADD anabranch-server-*-linux-${ARCH}.tar.gz /usr/local/

# The same variables, folders and ports as TensorFlow Serving's image has.
ENV MODEL_BASE_PATH=/models MODEL_NAME=model
EXPOSE 8500 8501
USER 65534:65534
ENTRYPOINT ["sh", "-c", "exec tensorflow_model_server --port=8500 --rest_api_port=8501 --model_name=\"$MODEL_NAME\" --model_base_path=\"$MODEL_BASE_PATH/$MODEL_NAME\" \"$@\"", "sh"]
