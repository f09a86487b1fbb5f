<!-- Compiles a skill's OpenCL fragment, and launches only an empty kernel beside it. -->
<CustomLayer name="ExtExample" type="SimpleGPU" version="1">
    <Kernel entry="do_nothing">
        <Source filename="support/elementwise.cl"/>
        <Source filename="support/tensor.cl"/>
        <Source filename="support/lines.cl"/>
        <Source filename="ops/example/gpu.cl"/>
        <Define name="GROUP_SIZE" default="128"/>
        <Define name="HIGHEST_RANK" param="highest_rank"/>
        <Define name="RANKS" param="input_ranks" type="int[]"/>
    </Kernel>
    <Buffers/>
    <WorkSizes global="1"/>
</CustomLayer>
