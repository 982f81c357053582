# Adds PaddleOCR-VL on vLLM, as the model "strong". It needs an NVIDIA GPU.
# It follows the model's published vLLM command, and has not been run. See docs/models.md.
#
# docker compose --file compose.yaml --file compose.vllm.yaml up --detach

services:
  pagemeter:
    environment:
      PAGEMETER_MODELS_FILE: /etc/pagemeter/models.toml
    configs:
      - source: models
        target: /etc/pagemeter/models.toml

  # It has no key, so it publishes no port. While it loads, jobs wait for it.
  vllm:
    image: vllm/vllm-openai:${VLLM_VERSION:-latest}
    command:
      - PaddlePaddle/PaddleOCR-VL
      - --trust-remote-code
      - --max-num-batched-tokens=16384
      - --no-enable-prefix-caching
      - --mm-processor-cache-gb=0
    ipc: host
    volumes:
      - huggingface:/root/.cache/huggingface
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
    restart: unless-stopped

configs:
  models:
    content: |
      [models.strong]
      url = "http://vllm:8000/v1"
      model = "PaddlePaddle/PaddleOCR-VL"
      profile = "paddleocr-vl"
      price_per_page = "20"
      # Examples. Divide what the GPU costs you by the tokens that it handles.
      usd_per_million_input_tokens = "0.1"
      usd_per_million_output_tokens = "0.4"

volumes:
  huggingface:
