<mujoco model="box">
  <custom>
    <text name="task" data="Carry the box from the table to the green platform."/>
    <numeric name="turn:table" data="20"/>
    <numeric name="turn:box" data="12"/>
    <numeric name="turn:platform" data="20"/>
    <numeric name="hands:box" data="2"/>
  </custom>
  <default>
    <geom type="box"/>
    <site type="box" group="5"/>
    <default class="leg"><geom size="0.02 0.02 0.32" rgba="0.3 0.3 0.32 1"/></default>
    <default class="print"><geom contype="0" conaffinity="0" mass="0"/></default>
  </default>
  <worldbody>
    <site name="start:table" pos="1.6 0 0" size="0.3 0.4 0.01"/>
    <site name="start:platform:left" pos="0.6 1.5 0" euler="0 0 90" size="0.2 0.3 0.01"/>
    <site name="start:platform:right" pos="0.6 -1.5 0" euler="0 0 -90" size="0.2 0.3 0.01"/>

    <body name="table" pos="1.6 0 0">
      <geom pos="0 0 0.66" size="0.22 0.35 0.02" rgba="0.55 0.5 0.43 1"/>
      <geom class="leg" pos="0.18 0.31 0.32"/>
      <geom class="leg" pos="0.18 -0.31 0.32"/>
      <geom class="leg" pos="-0.18 0.31 0.32"/>
      <geom class="leg" pos="-0.18 -0.31 0.32"/>
      <site name="start:box" pos="-0.08 0 0.68" size="0.02 0.12 0.01"/>
    </body>

    <body name="box" pos="1.52 0 0.8">
      <freejoint/>
      <!-- Rubber on cardboard. A palm also resists twisting, as a patch some centimetres wide does. -->
      <geom size="0.11 0.14 0.12" mass="1" rgba="0.76 0.56 0.33 1" priority="1" condim="4" friction="0.8 0.005" solimp="0.98 0.99 0.001"/>
      <geom class="print" size="0.111 0.025 0.121" rgba="0.55 0.36 0.18 1"/>
    </body>

    <body name="platform" pos="0.6 1.5 0">
      <geom pos="0 0 0.15" size="0.2 0.3 0.15" rgba="0.25 0.62 0.35 1"/>
      <site name="goal:box" pos="0 0 0.42" size="0.2 0.3 0.04"/>
    </body>
  </worldbody>
</mujoco>
