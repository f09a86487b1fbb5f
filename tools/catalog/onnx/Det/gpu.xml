<CustomLayer name="ExtDet" type="SimpleGPU" version="1">
    <Kernel entry="ext_det">
        <Source filename="support/elementwise.cl"/>
        <Source filename="support/tensor.cl"/>
        <Source filename="support/lines.cl"/>
        <Source filename="ops/det/gpu.cl"/>
        <Define name="GROUP_SIZE" default="128"/>
        <Define name="HIGHEST_RANK" param="highest_rank"/>
    </Kernel>
    <Buffers>
        <Tensor arg-index="0" type="input" port-index="0" format="BFYX"/>
        <Tensor arg-index="1" type="output" port-index="0" format="BFYX"/>
    </Buffers>
    <WorkSizes global="(B*F*Y*X+65536+127)/128*128" local="128"/>
</CustomLayer>
