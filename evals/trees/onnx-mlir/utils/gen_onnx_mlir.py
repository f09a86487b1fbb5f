version_dict = {
    "Abs": [13],
    "Binarizer": [1],
    "Det": [22],
    "HardSwish": [22],
    "Hardmax": [13],
    "LogSoftmax": [13],
    "ReduceL1": [18],
    "Softsign": [22],
    "Tanh": [13],
    # "Mish": [22],
}

special_op_handler = dict(
    [
        ("Pad", "ImportNodePad"),
    ]
)

OpsWithCanonicalizer = [
    "Add",
]

OpsWithVerifier = [
    "Hardmax",
]

print("This generator needs the version of onnx that the project pins.")
