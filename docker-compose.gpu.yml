# Gives the scorer an NVIDIA GPU: docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
services:
  scorer:
    build:
      args: {TORCH_BACKEND: cu132}
    environment:
      ASKWHO_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
