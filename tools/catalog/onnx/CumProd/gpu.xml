<CustomLayer name="ExtCumProd" type="SimpleGPU" version="1">
    <Kernel entry="ext_cumprod">
        <Source filename="support/elementwise.cl"/>
        <Source filename="support/tensor.cl"/>
        <Source filename="support/lines.cl"/>
        <Source filename="ops/cumprod/gpu.cl"/>
        <Define name="GROUP_SIZE" default="128"/>
        <Define name="HIGHEST_RANK" param="highest_rank" default="0"/>
        <Define name="RANKS" param="input_ranks" type="int[]"/>
        <Define name="ATTRIBUTE_EXCLUSIVE" param="exclusive"/>
        <Define name="ATTRIBUTE_REVERSE" param="reverse"/>
    </Kernel>
    <Buffers>
        <Tensor arg-index="0" type="input" port-index="0" format="BFYX"/>
        <Tensor arg-index="1" type="input" port-index="1" format="BFYX"/>
        <Tensor arg-index="2" type="output" port-index="0" format="BFYX"/>
    </Buffers>
    <WorkSizes global="((B*F*Y*X+3)/4+127)/128*128" local="128"/>
</CustomLayer>
