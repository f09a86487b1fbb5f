import os

os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # or PyTorch's odd samples fill the screen with warnings
