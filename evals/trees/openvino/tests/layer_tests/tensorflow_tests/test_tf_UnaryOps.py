UNARY = {"Erf": tf.raw_ops.Erf}
