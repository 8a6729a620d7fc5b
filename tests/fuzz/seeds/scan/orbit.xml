<?xml version="1.0"?>
<!DOCTYPE RTKGEOMETRY>
<RTKThreeDCircularGeometry version="3">
  <SourceToIsocenterDistance>600</SourceToIsocenterDistance>
  <SourceToDetectorDistance>1200</SourceToDetectorDistance>
  <ProjectionOffsetX>5</ProjectionOffsetX>
  <InPlaneAngle>3</InPlaneAngle>
  <Projection>
    <GantryAngle>0</GantryAngle>
    <Matrix>
      -1198.3554417054886 -62.8031474915326 -5 3000
      62.8031474915326 -1198.3554417054886 0 0
      0 0 1 -600
    </Matrix>
  </Projection>
  <Projection>
    <GantryAngle>180</GantryAngle>
    <Matrix>
      1198.3554417054886 -62.8031474915326 5.0000000000001465 3000
      -62.8031474915326 -1198.3554417054886 -7.691167355188453e-15 0
      1.2246467991473532e-16 0 -1 -600
    </Matrix>
  </Projection>
</RTKThreeDCircularGeometry>
