<CustomLayer name="ExtAiOnnxMlTreeEnsembleRegressor" type="SimpleGPU" version="1">
    <Kernel entry="ext_ai_onnx_ml_treeensembleregressor">
        <Source filename="support/elementwise.cl"/>
        <Source filename="support/tensor.cl"/>
        <Source filename="support/lines.cl"/>
        <Source filename="ops/ai_onnx_ml_treeensembleregressor/gpu.cl"/>
        <Define name="GROUP_SIZE" default="128"/>
        <Define name="HIGHEST_RANK" param="highest_rank" default="0"/>
        <Define name="POST_TRANSFORM" param="post_transform"/>
    </Kernel>
    <Buffers>
        <Tensor arg-index="0" type="input" port-index="0" format="BFYX"/>
        <Tensor arg-index="1" type="input" port-index="1" format="BFYX"/>
        <Tensor arg-index="2" type="output" port-index="0" format="BFYX"/>
    </Buffers>
    <WorkSizes global="(B+65536+127)/128*128" local="128"/>
</CustomLayer>
